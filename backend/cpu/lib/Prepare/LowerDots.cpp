//===- LowerDots.cpp - Every dot in a type that the processor has ---------===//

#include "Prepare/Builders.h"
#include "Prepare/Passes.h"
#include "Products/ProductOps.h"

#include "graft/Transforms/ScaledOperands.h"

namespace graft::cpu {

using Builder = ImplicitLocOpBuilder;

/// Sums of this many products of 8-bit integers are exact in f32, which has the
/// faster multiply-add.
constexpr int64_t kMaxExactDepth = 1024;

static Value multiply(Builder &b, Value lhs, Value rhs, Value addend) {
  return tt::DotOp::create(b, addend.getType(), lhs, rhs, addend);
}

static Value multiplyFloats(Builder &b, Value lhs, Value rhs, Value addend) {
  Type result = getElementTypeOrSelf(addend);
  Type wide =
      getElementTypeOrSelf(lhs).isF64() ? b.getF64Type() : Type(b.getF32Type());
  for (Value *operand : {&lhs, &rhs}) {
    if (getElementTypeOrSelf(*operand) == wide)
      continue;
    *operand = convertFloat(b, *operand, wide);
    operand->getDefiningOp()->setAttr(kWidenedAttr, b.getUnitAttr());
  }
  return convertFloat(b, multiply(b, lhs, rhs, convertFloat(b, addend, wide)),
                      result);
}

static Value multiplyIntegers(Builder &b, bool keepsBytes, Value lhs, Value rhs,
                              Value addend) {
  bool areBytes = getElementTypeOrSelf(lhs).isInteger(8) &&
                  getElementTypeOrSelf(rhs).isInteger(8);
  int64_t depth = getShape(lhs).back();
  if (areBytes && keepsBytes)
    return multiply(b, lhs, rhs, addend);
  if (areBytes && depth <= kMaxExactDepth) {
    Type f32 = b.getF32Type();
    lhs = arith::SIToFPOp::create(b, withElement(lhs.getType(), f32), lhs);
    rhs = arith::SIToFPOp::create(b, withElement(rhs.getType(), f32), rhs);
    Value zero = arith::ConstantOp::create(
        b, b.getZeroAttr(withElement(addend.getType(), f32)));
    Value product = arith::FPToSIOp::create(b, addend.getType(),
                                            multiply(b, lhs, rhs, zero));
    return arith::AddIOp::create(b, addend, product);
  }
  Type wide = getElementTypeOrSelf(addend);
  for (Value *operand : {&lhs, &rhs})
    if (getElementTypeOrSelf(*operand) != wide)
      *operand = arith::ExtSIOp::create(
          b, withElement(operand->getType(), wide), *operand);
  return multiply(b, lhs, rhs, addend);
}

static Value decode(Builder &b, Value bits, Type format) {
  if (!isa<FloatType>(getElementTypeOrSelf(bits)))
    bits = tt::BitcastOp::create(b, withElement(bits.getType(), format), bits);
  return convertFloat(b, bits, b.getF32Type());
}

static Value multiplyScaled(Builder &b, tt::DotScaledOp dot) {
  auto [lhs, rhs] = ScaledOperands(b, decode).get(dot);
  if (lhs)
    return multiplyFloats(b, lhs, rhs, dot.getC());
  dot.emitError("the CPU back end has no tt.dot_scaled of 6-bit floats");
  return nullptr;
}

static LogicalResult lowerDots(tt::FuncOp kernel, bool hasByteDots) {
  SmallVector<Operation *> dots;
  kernel.walk([&](Operation *op) {
    if (isa<tt::DotOp, tt::DotScaledOp>(op))
      dots.push_back(op);
  });
  for (Operation *op : dots) {
    Builder b(op->getLoc(), op);
    Value result;
    if (auto scaled = dyn_cast<tt::DotScaledOp>(op))
      result = multiplyScaled(b, scaled);
    else if (auto dot = cast<tt::DotOp>(op);
             isa<FloatType>(getElementTypeOrSelf(dot.getC())))
      result = multiplyFloats(b, dot.getA(), dot.getB(), dot.getC());
    else
      result = multiplyIntegers(b, hasByteDots && fitsProduct(dot), dot.getA(),
                                dot.getB(), dot.getC());
    if (!result)
      return failure();
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }
  return success();
}

#define GEN_PASS_DEF_LOWERDOTS
#include "Passes.h.inc"

namespace {
struct LowerDotsPass : impl::LowerDotsBase<LowerDotsPass> {
  using LowerDotsBase::LowerDotsBase;
  void runOnOperation() override {
    if (failed(lowerDots(getOperation(), byteDots)))
      signalPassFailure();
  }
};
} // namespace

} // namespace graft::cpu
