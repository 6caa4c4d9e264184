//===- ReplicatedAsm.cpp - Side effects repeat with their element ---------===//

#include "Values.h"

namespace errata {

/// Whether running `text` twice differs from running it once.
static bool accumulates(StringRef text) {
  bool picksItsThread = text.contains("%tid") || text.contains("%laneid") ||
                        text.contains("elect.sync");
  return !picksItsThread && (text.contains("atom") || text.contains("red.") ||
                             text.contains("arrive") ||
                             (text.contains("ld.") && text.contains("st.")));
}

static bool isReplicated(Value value, int64_t threads) {
  ArrayRef<int64_t> shape = shapeOf(value);
  SmallVector<int64_t> each = getBlockedField(value.getType(), "sizePerThread");
  SmallVector<int64_t> lanes =
      getBlockedField(value.getType(), "threadsPerWarp");
  SmallVector<int64_t> warps = getBlockedField(value.getType(), "warpsPerCTA");
  if (shape.empty())
    return true;
  if (each.empty()) {
    auto layout = dyn_cast_or_null<OpaqueAttr>(
        cast<RankedTensorType>(value.getType()).getEncoding());
    return ShapedType::getNumElements(shape) < threads ||
           (layout && layout.getAttrData().starts_with("slice<"));
  }
  for (auto [extent, size, lane, warp] : llvm::zip(shape, each, lanes, warps))
    if (size * lane * warp > extent)
      return true;
  return false;
}

static Detector replicatedAsm("replicated-asm", [](Search &search) {
  for (auto assembly : search.all<tt::ElementwiseInlineAsmOp>())
    if (!assembly.getPure() && accumulates(assembly.getAsmString()) &&
        isReplicated(assembly.getResult().front(),
                     int64_t(search.numWarps) * search.warpSize))
      search.hit(assembly);
});

} // namespace errata
