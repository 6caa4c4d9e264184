//===- LoadNegativeFill.cpp - A fill's sign spills in a wide load ---------===//

#include "Erratum.h"

namespace errata {

void fillBySelect(tt::LoadOp load) {
  ImplicitLocOpBuilder b(load.getLoc(), load);
  Value fill = load.getOther();
  load.getOtherMutable().assign(
      graft::createConstant(b, fill.getType(), b.getZeroAttr(elementOf(fill))));
  b.setInsertionPointAfter(load);
  auto filled = arith::SelectOp::create(b, load.getMask(), load, fill);
  load.getResult().replaceAllUsesExcept(filled, filled);
}

static Detector loadNegativeFill("load-negative-fill", [](Search &search) {
  for (auto load : search.all<tt::LoadOp>()) {
    Value fill = load.getOther();
    if (!load.getMask() || !fill || getShape(fill).empty())
      continue;
    // Only elements that share a 32-bit word suffer, and -1 survives.
    auto constant = dyn_cast_or_null<IntegerAttr>(getUniformConstant(fill));
    if (!constant || constant.getValue().getBitWidth() >= 32 ||
        constant.getValue().sge(-1) || !search.hit(load))
      continue;
    fillBySelect(load);
  }
});

} // namespace errata
