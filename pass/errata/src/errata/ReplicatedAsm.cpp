//===- ReplicatedAsm.cpp - Side effects repeat with their element ---------===//

#include "Erratum.h"

#include "llvm/Support/Regex.h"

namespace errata {

/// Whether running `text` twice differs from running it once.
static bool accumulates(StringRef text) {
  bool picksItsThread = text.contains("%tid") || text.contains("%laneid") ||
                        text.contains("elect.sync");
  // `bar.arrive` and its kin count threads, so each is meant to run them.
  static const llvm::Regex updates(R"((^|[^a-z])red\.|atom|mbarrier\.arrive)");
  return !picksItsThread && (updates.match(text) ||
                             (text.contains("ld.") && text.contains("st.")));
}

static bool isReplicated(Value value, int64_t threads) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.getRank() == 0)
    return true;
  std::optional<ttg::Layout> layout = ttg::Layout::read(type.getEncoding());
  if (!layout || layout->kind != "blocked")
    return type.getNumElements() < threads ||
           (layout && layout->kind == "slice");
  for (auto [extent, size, lane, warp] :
       llvm::zip(type.getShape(), layout->getIntegers("sizePerThread"),
                 layout->getIntegers("threadsPerWarp"),
                 layout->getIntegers("warpsPerCTA")))
    if (size * lane * warp > extent)
      return true;
  return false;
}

static Detector replicatedAsm("replicated-asm", [](Search &search) {
  for (auto assembly : search.all<tt::ElementwiseInlineAsmOp>())
    if (!assembly.getPure() && accumulates(assembly.getAsmString()) &&
        isReplicated(assembly.getResult().front(),
                     int64_t(search.mostWarps) * search.warpSize))
      search.hit(assembly);
});

} // namespace errata
