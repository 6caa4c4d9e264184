//===- Wraps.cpp - Offsets that would wrap on a larger tensor -------------===//

#include "Check/CheckOps.h"
#include "Check/Origins.h"
#include "Prepare/Passes.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"

namespace graft::cpu {

namespace {
/// Why a value grows with the tensors, in rising order of interest.
enum class Growth : uint8_t { None, Counter, Program, Loaded };
} // namespace

static Growth findGrowth(Value index) {
  Growth growth = Growth::None;
  SetVector<Value> sources;
  sources.insert(index);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    Operation *op = value.getDefiningOp();
    if (op && isAccess(op))
      return Growth::Loaded;
    bool isBounded =
        isa_and_present<arith::CmpIOp, arith::CmpFOp>(op) ||
        (isa_and_present<arith::RemSIOp, arith::RemUIOp, arith::AndIOp>(op) &&
         matchPattern(op->getOperand(1), m_Constant()));
    if (isa_and_present<tt::GetProgramIdOp>(op))
      growth = Growth::Program;
    else if (!op && !isa<tt::FuncOp>(value.getParentBlock()->getParentOp()))
      growth = std::max(growth, Growth::Counter);
    if (!op || isa<RegionBranchOpInterface>(op))
      sources.insert_range(getIncomingInFunction(value));
    else if (!isBounded)
      sources.insert_range(op->getOperands());
  }
  return growth;
}

static std::string describeIndex(Value index, Growth growth) {
  if (auto id = index.getDefiningOp<tt::GetProgramIdOp>())
    return "program_id(" + std::to_string(id.getAxisAsInt()) + ")";
  return growth == Growth::Loaded    ? "a loaded index"
         : growth == Growth::Program ? "an index made from a program id"
                                     : "a loop's counter";
}

/// Adds a check before `op` if `term` is an index times a stride.
static void checkTerm(Operation *op, const IndexExpr::Term &term,
                      DominanceInfo &dominance) {
  Value index;
  Growth growth = Growth::None;
  SmallVector<Value> strides;
  for (const Atom &atom : term.factors) {
    if (atom.kind == Atom::Kind::Lane)
      continue;
    Value value = atom.view.value;
    Growth own =
        atom.kind == Atom::Kind::Trip ? Growth::Counter : findGrowth(value);
    bool isStride = atom.kind == Atom::Kind::Symbol &&
                    value.getType().isInteger() &&
                    dominance.properlyDominates(value, op);
    if (own != Growth::None && !index) {
      index = value;
      growth = own;
    } else if (isStride) {
      strides.push_back(value);
    }
  }
  // A constant that the block's lanes fill is its size, and no stride.
  int64_t lanes = llvm::product_of(getShape(op->getOperand(0)));
  if (!index || (strides.empty() && growth != Growth::Loaded &&
                 std::abs(term.coefficient) <= lanes))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type wide = b.getI64Type();
  Value stride = createInteger(b, wide, term.coefficient);
  for (Value factor : strides) {
    if (factor.getType() != wide)
      factor = arith::ExtSIOp::create(b, wide, factor);
    stride = b.createOrFold<arith::MulIOp>(stride, factor);
  }
  Value isWide = b.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::sgt, b.createOrFold<math::AbsIOp>(stride),
      createInteger(b, wide, 1));
  Operation *check = createCheck(b, "wrap", isWide, nullptr, stride);
  check->setAttr("index", b.getStringAttr(describeIndex(index, growth)));
  check->setAttr("slot", b.getI32IntegerAttr(findOrigin(op->getOperand(0))));
  check->setAttr("bytes", b.getI64IntegerAttr(getElementBytes(getPointee(op))));
}

#define GEN_PASS_DEF_CHECKWRAPS
#include "Passes.h.inc"

namespace {
struct CheckWrapsPass : impl::CheckWrapsBase<CheckWrapsPass> {
  void runOnOperation() override {
    IndexAnalysis analysis;
    DominanceInfo dominance;
    getOperation().walk([&](Operation *op) {
      if (!isAccess(op))
        return;
      SmallVector<IndexExpr::Term> terms;
      for (const NoWrap &condition :
           analysis.getIndex(op->getOperand(0)).conditions)
        for (const IndexExpr::Term &term : condition.expr.getTerms())
          if (condition.width == 32 && !llvm::is_contained(terms, term))
            terms.push_back(term);
      for (const IndexExpr::Term &term : terms)
        checkTerm(op, term, dominance);
    });
  }
};
} // namespace

} // namespace graft::cpu
