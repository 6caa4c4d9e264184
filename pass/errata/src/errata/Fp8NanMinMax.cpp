//===- Fp8NanMinMax.cpp - ptxas corrupts fp8 after min.NaN ----------------===//

#include "Erratum.h"

namespace errata {

/// `arith.maximumf` or `arith.minimumf`, from comparisons and selects.
static Value createSelectMinMax(ImplicitLocOpBuilder &b, Value x, Value y,
                                bool isMax) {
  using arith::CmpFPredicate;
  auto isNonZeroNumber = [](Value value) {
    auto constant = dyn_cast_or_null<FloatAttr>(getUniformConstant(value));
    return constant && constant.getValue().isNonZero() &&
           !constant.getValue().isNaN();
  };
  if (isNonZeroNumber(x))
    std::swap(x, y);
  Value wins = arith::CmpFOp::create(
      b, isMax ? CmpFPredicate::OGT : CmpFPredicate::OLT, x, y);
  Value isNan = arith::CmpFOp::create(b, CmpFPredicate::UNE, x, x);
  Value result =
      arith::SelectOp::create(b, arith::OrIOp::create(b, wins, isNan), x, y);
  if (isNonZeroNumber(y))
    return result;

  // Equal numbers differ only if they are zeros, of which -0 is the lesser.
  Type bits = withElement(
      x.getType(), b.getIntegerType(elementOf(x).getIntOrFloatBitWidth()));
  Value xBits = tt::BitcastOp::create(b, bits, x);
  Value yBits = tt::BitcastOp::create(b, bits, y);
  Value tie = isMax ? Value(arith::AndIOp::create(b, xBits, yBits))
                    : Value(arith::OrIOp::create(b, xBits, yBits));
  tie = tt::BitcastOp::create(b, x.getType(), tie);
  Value isTie = arith::CmpFOp::create(b, CmpFPredicate::OEQ, x, y);
  return arith::SelectOp::create(b, isTie, tie, result);
}

static bool makesOrStoresFp8(Operation *op) {
  if (auto assembly = dyn_cast<tt::ElementwiseInlineAsmOp>(op))
    return assembly.getAsmString().contains("satfinite.e");
  if (auto store = dyn_cast<tt::StoreOp>(op))
    return isFp8(elementOf(store.getValue()));
  return isa<tt::FpToFpOp, arith::TruncFOp>(op) &&
         isFp8(elementOf(op->getResult(0)));
}

// The fault is in ptxas, whose source is closed, and the reports differ on how
// the two must be related. So any min.NaN in a kernel that makes fp8 counts.
static Detector fp8NanMinMax("fp8-nan-minmax", [](Search &search) {
  SmallVector<Operation *> ops = search.all<Operation *>();
  if (llvm::none_of(ops, makesOrStoresFp8))
    return;
  for (Operation *op : ops) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    auto clamp = dyn_cast<tt::ClampFOp>(op);
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(op) && search.hit(op)) {
      replaceOp(op, createSelectMinMax(b, op->getOperand(0), op->getOperand(1),
                                       isa<arith::MaximumFOp>(op)));
    } else if (clamp && clamp.getPropagateNan() == tt::PropagateNan::ALL &&
               search.hit(op)) {
      Value raised = createSelectMinMax(b, clamp.getX(), clamp.getMin(), true);
      replaceOp(op, createSelectMinMax(b, raised, clamp.getMax(), false));
    }
  }
});

} // namespace errata
