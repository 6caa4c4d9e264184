//===- NonFinite.cpp - Where a stored NaN or infinity was made ------------===//
//
// An op makes one if its result is worse than all its inputs, where a NaN is
// worse than an infinity. A lane keeps that op's code until it is finite again.
//
//===----------------------------------------------------------------------===//

#include "Check/CheckOps.h"
#include "Check/Shadows.h"
#include "Prepare/Passes.h"

namespace graft::cpu {

static bool isFloat(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

namespace {
class NonFinite : public Shadows {
public:
  explicit NonFinite(tt::FuncOp kernel);
  void addChecks();

private:
  unsigned passOn(OpOperand &use, unsigned kinds) const override;
  Value compute(ImplicitLocOpBuilder &at, Value value) override;
  /// 0 for a number, 1 for an infinity and 2 for a NaN.
  Value grade(ShadowBuilder &b, Value value);

  DenseMap<Operation *, int64_t> numbers;
};
} // namespace

NonFinite::NonFinite(tt::FuncOp kernel) : Shadows(kernel) {
  forEachOp([&](Operation *op) {
    bool computes =
        isa<tt::ReduceOp, tt::ScanOp, tt::DotOp, tt::MapElementwiseOp>(op) ||
        (isElementwise(op) &&
         !isa<arith::SelectOp, arith::BitcastOp, tt::BitcastOp>(op));
    if (!computes || llvm::none_of(op->getResults(), isFloat))
      return;
    numbers[op] = listSource(op->getLoc(), op->getName().stripDialect());
    for (Value result : llvm::make_filter_range(op->getResults(), isFloat))
      taint(result, 1);
  });
  spreadTaints();
}

unsigned NonFinite::passOn(OpOperand &use, unsigned kinds) const {
  Operation *op = use.getOwner();
  return isMemoryEffectFree(op) && !isa<arith::CmpFOp, arith::CmpIOp>(op) &&
                 (isElementwise(op) || rearranges(op))
             ? kinds
             : 0;
}

Value NonFinite::grade(ShadowBuilder &b, Value value) {
  auto test = [&](arith::CmpFPredicate predicate, Value x, Value y) {
    return b.choose(arith::CmpFOp::create(b, predicate, x, y),
                    fill(b, value, 1), fill(b, value, 0));
  };
  // Not every format has an infinity to compare with.
  Value difference = arith::SubFOp::create(b, value, value);
  return arith::AddIOp::create(
      b, test(arith::CmpFPredicate::UNO, value, value),
      test(arith::CmpFPredicate::UNO, difference, difference));
}

Value NonFinite::compute(ImplicitLocOpBuilder &at, Value value) {
  ShadowBuilder b(at);
  Operation *op = value.getDefiningOp();
  if (!getTaint(value))
    return fill(b, value, 0);
  if (rearranges(op))
    return rearrange(b, value);
  Value inherited = joinOperands(b, op);
  if (!numbers.contains(op))
    return inherited;
  Value worstInput = fill(b, value, 0);
  for (OpOperand &operand : op->getOpOperands())
    if (isFloat(operand.get()))
      worstInput =
          b.join(worstInput, b.joinInputs(op, operand.getOperandNumber(),
                                          grade(b, operand.get())));
  Value own = grade(b, value);
  Value isMade =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ugt, own, worstInput);
  // Earlier ops have greater codes, so the first one wins.
  Value made = b.choose(isMade, fill(b, value, kMaxSource + 1 - numbers.at(op)),
                        fill(b, value, 0));
  return b.choose(b.isZero(own), own,
                  b.choose(b.isZero(inherited), made, inherited));
}

void NonFinite::addChecks() {
  forEachOp([&](Operation *op) {
    if (!isa<tt::StoreOp, tt::AtomicRMWOp, tt::AtomicStoreOp>(op) ||
        !getTaint(op->getOperand(1)))
      return;
    ShadowBuilder b({op->getLoc(), op});
    Value value = op->getOperand(1);
    Operation *check = createCheck(b, "nan", get(value), getAccessMask(op),
                                   isFloat(value) ? grade(b, value) : nullptr);
    check->setAttr(kFatalAttr, b.getI32IntegerAttr(1));
  });
}

#define GEN_PASS_DEF_TRACENONFINITE
#include "Passes.h.inc"

namespace {
struct TraceNonFinitePass : impl::TraceNonFiniteBase<TraceNonFinitePass> {
  void runOnOperation() override { NonFinite(getOperation()).addChecks(); }
};
} // namespace

} // namespace graft::cpu
