//===- ScanBroadcast.cpp - A scan's thread holds copies -------------------===//

#include "Values.h"

namespace errata {

static Value createLayoutChange(ImplicitLocOpBuilder &b, Value value,
                                Type type) {
  return b.create(b.getLoc(), b.getStringAttr("ttg.convert_layout"), value, type)
      ->getResult(0);
}

static Detector scanBroadcast("scan-broadcast", [](Search &search) {
  for (auto scan : search.all<tt::ScanOp>()) {
    Value first = scan.getOperand(0);
    SmallVector<int64_t> sizes = getBlockedField(first, "sizePerThread");
    SmallVector<int64_t> fitting;
    for (auto [size, extent] : llvm::zip(sizes, shapeOf(first)))
      fitting.push_back(std::min(size, extent));
    if (fitting == sizes || !search.hit(scan))
      continue;
    ImplicitLocOpBuilder before(scan.getLoc(), scan);
    ImplicitLocOpBuilder after(scan.getLoc(), scan->getNextNode());
    for (auto [input, result] :
         llvm::zip(scan->getOpOperands(), scan->getResults())) {
      Type fitted = withBlockedField(result, "sizePerThread", fitting);
      input.set(createLayoutChange(before, input.get(), fitted));
      Value restored = createLayoutChange(after, result, result.getType());
      result.replaceAllUsesExcept(restored, restored.getDefiningOp());
      result.setType(fitted);
    }
  }
});

} // namespace errata
