//===- ShallowDot.cpp - A dot deals out more of K than there is -----------===//

#include "Erratum.h"

namespace errata {

// In an mma of version 2, each of four lanes takes `kWidth` neighbours along K.
static Detector shallowDot("shallow-dot", [](Search &search) {
  constexpr int64_t kLanes = 4;
  for (auto dot : search.all<tt::DotOp>()) {
    auto layoutOf = [](Value operand) {
      return ttg::Layout::read(
          cast<RankedTensorType>(operand.getType()).getEncoding());
    };
    std::optional<ttg::Layout> left = layoutOf(dot.getA());
    std::optional<ttg::Layout> sums = layoutOf(dot.getC());
    if (!left || !sums || sums->kind != "nvidia_mma")
      continue;
    int64_t most = getShape(dot.getA()).back() / kLanes;
    SmallVector<int64_t> width = left->getIntegers("kWidth");
    int64_t bytes = graft::getElementBytes(elementOf(dot.getA()));
    if (width.empty() || width.front() <= most || most * bytes < 4 ||
        !search.hit(dot))
      continue;
    ImplicitLocOpBuilder b(dot.getLoc(), dot);
    for (OpOperand *factor : {&dot.getAMutable(), &dot.getBMutable()}) {
      ttg::Layout narrower =
          layoutOf(factor->get())->with("kWidth", b.getI64IntegerAttr(most));
      factor->set(ttg::ConvertLayoutOp::create(b, factor->get(),
                                               narrower.getAttribute()));
    }
  }
});

} // namespace errata
