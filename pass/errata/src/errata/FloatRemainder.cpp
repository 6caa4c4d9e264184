//===- FloatRemainder.cpp - LLVM takes x % y for x - trunc(x / y) * y -----===//

#include "Erratum.h"

namespace errata {

/// Dividing by one of these neither rounds nor overflows.
static bool isWholePowerOfTwo(Value value) {
  auto constant = dyn_cast_or_null<FloatAttr>(getUniformConstant(value));
  return constant && constant.getValue().getExactLog2Abs() >= 0;
}

static Detector floatRemainder("float-remainder", [](Search &search) {
  for (auto op : search.all<arith::RemFOp>()) {
    Type element = elementOf(op);
    if ((!element.isF32() && !element.isF64()) ||
        isWholePowerOfTwo(op.getRhs()) || !search.hit(op))
      continue;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    replaceOp(op, tt::ExternElementwiseOp::create(
                      b, op.getType(), op->getOperands(), "", "",
                      element.isF32() ? "__nv_fmodf" : "__nv_fmod",
                      /*pure=*/true));
  }
});

} // namespace errata
