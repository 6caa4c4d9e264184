//===- ScanBroadcast.cpp - A scan's thread holds copies -------------------===//

#include "Values.h"

namespace errata {

static Value createLayoutChange(ImplicitLocOpBuilder &b, Value value,
                                Type type) {
  return b
      .create(b.getLoc(), b.getStringAttr("ttg.convert_layout"), value, type)
      ->getResult(0);
}

static Detector scanBroadcast("scan-broadcast", [](Search &search) {
  for (auto scan : search.all<tt::ScanOp>()) {
    Value first = scan.getOperand(0);
    auto sizes = getBlockedField(first.getType(), "sizePerThread");
    auto lanes = getBlockedField(first.getType(), "threadsPerWarp");
    auto order = getBlockedField(first.getType(), "order");

    // The lowering copes with copies only in the highest bits of a lane's id.
    bool isAffected = false, hasCopiesBelow = false;
    int64_t lanesLeft = search.warpSize;
    for (int64_t dim : order) {
      int64_t extent = shapeOf(first)[dim];
      isAffected |= sizes[dim] > extent;
      sizes[dim] = std::min(sizes[dim], extent);
      int64_t room = extent / sizes[dim];
      isAffected |= hasCopiesBelow && std::min(lanes[dim], room) > 1;
      hasCopiesBelow |= lanes[dim] > room;
      lanes[dim] = dim == order.back() ? lanesLeft : std::min(lanesLeft, room);
      lanesLeft /= lanes[dim];
    }
    if (!isAffected || !search.hit(scan))
      continue;

    ImplicitLocOpBuilder before(scan.getLoc(), scan);
    ImplicitLocOpBuilder after(scan.getLoc(), scan->getNextNode());
    for (auto [input, result] :
         llvm::zip(scan->getOpOperands(), scan->getResults())) {
      Type fitted = withBlockedField(result.getType(), "sizePerThread", sizes);
      fitted = withBlockedField(fitted, "threadsPerWarp", lanes);
      input.set(createLayoutChange(before, input.get(), fitted));
      Value restored = createLayoutChange(after, result, result.getType());
      result.replaceAllUsesExcept(restored, restored.getDefiningOp());
      result.setType(fitted);
    }
  }
});

} // namespace errata
