//===- Fp64Clamp.cpp - An instruction that only narrower floats have ------===//

#include "Erratum.h"

namespace errata {

// Triton looks for bounds that are each other's negation only as it lowers.
static Detector fp64Clamp("fp64-clamp", [](Search &search) {
  for (auto clamp : search.all<tt::ClampFOp>()) {
    if (!elementOf(clamp).isF64() || !search.hit(clamp))
      continue;
    ImplicitLocOpBuilder b(clamp.getLoc(), clamp);
    Value x = clamp.getX(), least = clamp.getMin(), most = clamp.getMax();
    if (clamp.getPropagateNan() == tt::PropagateNan::ALL)
      x = arith::MinimumFOp::create(b, arith::MaximumFOp::create(b, x, least),
                                    most);
    else
      x = arith::MinNumFOp::create(b, arith::MaxNumFOp::create(b, x, least),
                                   most);
    replaceOp(clamp, x);
  }
});

} // namespace errata
