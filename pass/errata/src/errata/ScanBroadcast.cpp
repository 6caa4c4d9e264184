//===- ScanBroadcast.cpp - A scan's thread holds copies -------------------===//

#include "Erratum.h"

#include "graft/Dialect/TTG/Ops.h"

namespace errata {

static Detector scanBroadcast("scan-broadcast", [](Search &search) {
  for (auto scan : search.all<tt::ScanOp>()) {
    auto type = cast<RankedTensorType>(scan.getOperand(0).getType());
    std::optional<ttg::Layout> layout = ttg::Layout::read(type.getEncoding());
    if (!layout || layout->kind != "blocked")
      continue;
    auto sizes = layout->getIntegers("sizePerThread");
    auto lanes = layout->getIntegers("threadsPerWarp");
    auto order = layout->getIntegers("order");

    // The lowering copes with copies only in the highest bits of a lane's id.
    bool isAffected = false, hasCopiesBelow = false;
    int64_t lanesLeft = search.warpSize;
    for (int64_t dim : order) {
      int64_t extent = type.getDimSize(dim);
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

    Attribute fitted = layout->withIntegers("sizePerThread", sizes)
                           .withIntegers("threadsPerWarp", lanes)
                           .getAttribute();
    ImplicitLocOpBuilder before(scan.getLoc(), scan);
    ImplicitLocOpBuilder after(scan.getLoc(), scan->getNextNode());
    for (auto [input, result] :
         llvm::zip(scan->getOpOperands(), scan->getResults())) {
      input.set(ttg::ConvertLayoutOp::create(before, input.get(), fitted));
      changeLayout(after, result, fitted);
    }
  }
});

} // namespace errata
