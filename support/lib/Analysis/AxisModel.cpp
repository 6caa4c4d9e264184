//===- AxisModel.cpp - Predicts what Triton's AxisInfo concludes ----------===//

#include "graft/Analysis/AxisModel.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/Loops.h"
#include "graft/Analysis/ValueFlow.h"
#include "graft/Dialect/TT/Utils.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace graft;

/// Keeps the recursion within the stack.
static constexpr unsigned kMaxDepth = 1000;
static constexpr StringLiteral kDivisibility = "tt.divisibility";

/// The answer that is safe for every client.
static constexpr AxisBelief kCautious{true, true, true, false, 1};

static int64_t toDivisor(int64_t multiple) {
  return std::gcd(multiple % AxisModel::kMaxDivisor, AxisModel::kMaxDivisor);
}

static int64_t readHint(Attribute hint) {
  if (auto dense = dyn_cast_or_null<DenseIntElementsAttr>(hint))
    return dense.empty() ? 1 : toDivisor((*dense.begin()).getSExtValue());
  auto integer = dyn_cast_or_null<IntegerAttr>(hint);
  return integer ? toDivisor(integer.getValue().getSExtValue()) : 1;
}

/// What holds of a value that may be either of two.
static AxisBelief meet(AxisBelief a, AxisBelief b) {
  return {a.maybeConsecutive && b.maybeConsecutive,
          a.maybeRepeated && b.maybeRepeated, a.maybeEven && b.maybeEven,
          a.isUniform && b.isUniform, std::min(a.divisor, b.divisor)};
}

static int64_t combineDivisors(Operation *op, int64_t a, int64_t b) {
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp,
          arith::RemSIOp>(op))
    return std::min(a, b);
  if (isa<arith::MulIOp>(op))
    return toDivisor(a * b);
  if (isa<triton::AddPtrOp>(op))
    return std::min(a, toDivisor(b * getElementBytes(triton::getPointeeType(
                                         op->getResult(0).getType()))));
  return 1;
}

/// The belief about an elementwise op with two operands.
static AxisBelief combine(Operation *op, AxisBelief a, AxisBelief b) {
  bool shifted = (a.maybeConsecutive && b.maybeRepeated) ||
                 (b.maybeConsecutive && a.maybeRepeated);
  bool bothEven = a.maybeEven && b.maybeEven;
  AxisBelief result{false, a.maybeRepeated && b.maybeRepeated,
                    a.maybeEven || b.maybeEven, a.isUniform && b.isUniform,
                    combineDivisors(op, a.divisor, b.divisor)};
  if (isa<arith::AddIOp, arith::SubIOp, triton::AddPtrOp>(op)) {
    result.maybeConsecutive = shifted;
    result.maybeEven = bothEven;
  } else if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
    result.maybeConsecutive = shifted && bothEven;
    result.maybeEven = bothEven;
  } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::CmpIOp>(op)) {
    result.maybeRepeated |= shifted && bothEven;
    result.maybeEven = a.maybeEven && !a.maybeConsecutive;
  } else if (isa<arith::ShRSIOp, arith::ShRUIOp>(op)) {
    result.maybeRepeated |= shifted;
  } else if (isa<arith::ShLIOp>(op)) {
    result.maybeEven = true;
  } else if (!isa<arith::MulIOp>(op)) {
    result.maybeConsecutive = a.maybeConsecutive && b.maybeConsecutive;
  }
  return result;
}

static AxisBelief describeArgument(BlockArgument argument) {
  auto function = dyn_cast<triton::FuncOp>(argument.getOwner()->getParentOp());
  if (!function || !argument.getOwner()->isEntryBlock())
    return kCautious;
  Attribute hint = function.getArgAttr(argument.getArgNumber(), kDivisibility);
  return {false, false, bool(hint), false,
          getShape(argument).empty() ? readHint(hint) : 1};
}

AxisBelief AxisModel::get(Value value, int dim) {
  if (depth > kMaxDepth)
    return kCautious;
  // A cycle through a loop finds this entry.
  if (auto [entry, isNew] = known.try_emplace({value, dim}, kCautious); !isNew)
    return entry->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  AxisBelief belief = derive(value, dim);
  if (Operation *op = value.getDefiningOp()) {
    belief.maybeConsecutive |= op->hasAttr("tt.contiguity");
    belief.maybeRepeated |= op->hasAttr("tt.constancy");
    // On a block, this hint speaks only of the first element of each run.
    if (Attribute hint = op->getDiscardableAttr(kDivisibility)) {
      belief.maybeEven = true;
      belief.divisor = getShape(value).empty() ? readHint(hint) : 1;
    }
  }
  belief.maybeEven |= belief.divisor > 1;
  if (dim < 0 || belief.isUniform)
    belief = {false, true, belief.maybeEven, true, belief.divisor};
  return known[{value, dim}] = belief;
}

AxisBelief AxisModel::derive(Value value, int dim) {
  auto of = [&](Value other) {
    return get(other, getShape(other).empty() ? -1 : dim);
  };
  auto meetAll = [&](ValueRange values) {
    AxisBelief result{true, true, true, true, kMaxDivisor};
    for (Value each : values)
      result = meet(result, of(each));
    return result;
  };
  if (Attribute constant = getUniformConstant(value)) {
    auto integer = dyn_cast<IntegerAttr>(constant);
    int64_t divisor =
        integer ? toDivisor(integer.getValue().sextOrTrunc(64).getSExtValue())
                : 1;
    return {false, true, divisor > 1, true, divisor};
  }
  if (scf::ForOp loop = getLoopOfCounter(value))
    return meetAll({loop.getLowerBound(), loop.getStep()});
  if (SmallVector<Value> incoming = getIncoming(value); !incoming.empty())
    return meetAll(incoming);
  Operation *op = value.getDefiningOp();
  if (!op)
    return describeArgument(cast<BlockArgument>(value));
  if (auto range = dyn_cast<triton::MakeRangeOp>(op))
    return {true, false, range.getStart() % 2 == 0 || dim < 0};
  if (std::optional<View> view = getViewSource(value)) {
    const int *source = llvm::find(view->dims, dim);
    bool varies = dim >= 0 && source != view->dims.end();
    return get(view->value, varies ? source - view->dims.begin() : -1);
  }
  if (auto reshape = dyn_cast<triton::ReshapeOp>(op)) {
    AxisBelief last =
        get(reshape.getSrc(), getShape(reshape.getSrc()).size() - 1);
    return {last.maybeConsecutive, true, last.maybeEven, false};
  }
  if (isa<triton::LoadOp>(op)) {
    AxisBelief inputs = meetAll(op->getOperands());
    return {false, inputs.maybeRepeated, false, inputs.isUniform};
  }
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    AxisBelief result = meetAll(op->getOperands().drop_front());
    result.isUniform &= of(select.getCondition()).isUniform;
    return result;
  }
  if (!op->hasTrait<OpTrait::Elementwise>() || !isMemoryEffectFree(op) ||
      op->getNumOperands() == 0 || isa<triton::ElementwiseInlineAsmOp>(op))
    return {};
  if (op->getNumOperands() == 2)
    return combine(op, of(op->getOperand(0)), of(op->getOperand(1)));
  AxisBelief result = meetAll(op->getOperands());
  if (!isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    result.divisor = 1;
  return result;
}

int64_t AxisModel::getDivisor(Value value) { return get(value, -1).divisor; }

int64_t AxisModel::getDivisor(const IndexExpr &expr) {
  int64_t divisor = kMaxDivisor;
  for (const IndexExpr::Term &term : expr.getTerms()) {
    int64_t product = toDivisor(term.coefficient);
    for (const Atom &atom : term.factors)
      if (atom.kind == Atom::Kind::Symbol || atom.kind == Atom::Kind::Element)
        product = toDivisor(product * getDivisor(atom.view.value));
    divisor = std::min(divisor, product);
  }
  return divisor;
}

int64_t AxisModel::getAgreeingLanes(const IndexExpr &margin, unsigned dim) {
  if (!margin.variesAlong(dim))
    return kMaxDivisor;
  std::optional<IndexExpr> stride = margin.getStride(dim);
  IndexExpr first = margin.substitute(Atom::lane(dim), 0);
  if (stride == IndexExpr(-1))
    return getDivisor(first + 1);
  return stride == IndexExpr(1) ? getDivisor(first) : 1;
}
