//===- Evaluator.cpp - Computes index expressions at run time, exactly ----===//

#include "graft/Transforms/Evaluator.h"

#include "graft/Dialect/TT/Dialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace graft;

// Up to kMaxTerms terms of kTermBits each, and a constant, stay below 2^62.
static constexpr unsigned kTermBits = 54;
static constexpr size_t kMaxTerms = 64;
static constexpr unsigned kCoefficientBits = 32;
static constexpr unsigned kConstantBits = 62;
static constexpr int kMaxHoistDepth = 6;

static bool canCompute(Value value, Operation *before, int depth) {
  if (DominanceInfo().properlyDominates(value, before))
    return true;
  Operation *op = value.getDefiningOp();
  return op && depth < kMaxHoistDepth && isPure(op) && !op->getNumRegions() &&
         llvm::all_of(
             op->getOperands(),
             [&](Value operand) {
               return !isa<ShapedType>(operand.getType()) &&
                      canCompute(operand, before, depth + 1);
             });
}

bool graft::isAvailableBefore(const Atom &atom, Operation *op) {
  return atom.kind == Atom::Kind::Symbol &&
         atom.view.value.getType().isSignlessInteger() &&
         atom.view.value.getType().getIntOrFloatBitWidth() <= 64 &&
         canCompute(atom.view.value, op, 0);
}

bool graft::hasSmallCoefficients(const IndexExpr &expr) {
  return expr.getTerms().size() <= kMaxTerms &&
         llvm::all_of(expr.getTerms(), [](const IndexExpr::Term &term) {
           return llvm::isIntN(term.factors.empty() ? kConstantBits
                                                    : kCoefficientBits,
                               term.coefficient);
         });
}

Value Evaluator::constant(int64_t value) {
  return make<arith::ConstantOp>(builder.getI64IntegerAttr(value));
}

Value Evaluator::hoist(Value value) {
  if (Value done = hoisted.lookupOrNull(value))
    return done;
  if (DominanceInfo().properlyDominates(value, before))
    return value;
  Operation *op = value.getDefiningOp();
  for (Value operand : op->getOperands())
    hoist(operand);
  builder.clone(*op, hoisted);
  return hoisted.lookup(value);
}

void Evaluator::bindTrip(Value last, unsigned bits) { trip = {last, bits}; }

Evaluator::Operand &Evaluator::getOperand(const Atom &atom) {
  if (atom.kind == Atom::Kind::Trip)
    return trip;
  Operand &operand = operands[atom.view.value];
  if (!operand.value) {
    Value value = hoist(atom.view.value);
    unsigned width = value.getType().getIntOrFloatBitWidth();
    if (width < 64)
      value = make<arith::ExtSIOp>(builder.getI64Type(), value);
    operand = {value, width - 1};
  }
  return operand;
}

void Evaluator::require(Value condition) {
  if (!matchPattern(condition, m_One()))
    guard = guard ? make<arith::AndIOp>(guard, condition) : condition;
}

void Evaluator::restrict(Operand &operand, unsigned bits) {
  if (operand.bits <= bits)
    return;
  operand.bits = bits;
  int64_t limit = int64_t{1} << bits;
  Value shifted = make<arith::AddIOp>(operand.value, constant(limit));
  require(make<arith::CmpIOp>(arith::CmpIPredicate::ule, shifted,
                              constant(2 * limit)));
}

Value Evaluator::evaluate(const IndexExpr &expr) {
  Value sum = constant(0);
  for (const IndexExpr::Term &term : expr.getTerms()) {
    Value product = constant(term.coefficient);
    unsigned room = kTermBits - llvm::Log2_64_Ceil(std::abs(term.coefficient));
    size_t factorsLeft = term.factors.size();
    for (const Atom &atom : term.factors) {
      Operand &operand = getOperand(atom);
      restrict(operand, room / factorsLeft--);
      room -= operand.bits;
      product = make<arith::MulIOp>(operand.value, product);
    }
    sum = make<arith::AddIOp>(sum, product);
  }
  return sum;
}

static bool isGridCoordinate(const Atom &atom) {
  return isa_and_present<triton::GetProgramIdOp, triton::GetNumProgramsOp>(
      atom.view.value.getDefiningOp());
}

void Evaluator::requireNonNegative(const IndexExpr &expr) {
  bool isObvious = llvm::all_of(expr.getTerms(), [](const IndexExpr::Term &t) {
    return t.coefficient >= 0 && llvm::all_of(t.factors, isGridCoordinate);
  });
  if (isObvious || llvm::is_contained(required, expr))
    return;
  required.push_back(expr);
  require(less(constant(-1), evaluate(expr)));
}
