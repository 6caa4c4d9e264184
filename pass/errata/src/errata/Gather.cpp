//===- Gather.cpp - A gather's layout is not warp-local -------------------===//

#include "Erratum.h"

namespace errata {

/// OptimizeThreadLocality spreads the table over a block's threads, and piles
/// the warps that are left on the gathered axis. It then asserts that no warp
/// starts part of the way along that axis, which a longer index makes untrue.
static bool spreadsWarpsAlongAxis(tt::GatherOp gather, const Search &search) {
  int64_t rows = getShape(gather.getSrc())[gather.getAxis()];
  int64_t columns = gather.getSrc().getType().getNumElements() / rows;
  int64_t spareLanes =
      search.warpSize / std::min<int64_t>(rows, search.warpSize);
  int64_t lanesAcross = std::min(columns, spareLanes);
  bool hasSpareWarps = columns / lanesAcross < search.mostWarps;
  return hasSpareWarps && getShape(gather.getIndices())[gather.getAxis()] >
                              rows * (spareLanes / lanesAcross);
}

static void keepGatherLayouts(Search &search, bool ofRankOne) {
  for (auto gather : search.all<tt::GatherOp>())
    if ((getShape(gather).size() == 1) == ofRankOne &&
        spreadsWarpsAlongAxis(gather, search) && search.hit(gather))
      gather.setEfficientLayout(true);
}

static Detector gatherLongIndex("gather-long-index", [](Search &search) {
  keepGatherLayouts(search, /*ofRankOne=*/false);
});

static Detector gatherRankOne("gather-rank-one", [](Search &search) {
  keepGatherLayouts(search, /*ofRankOne=*/true);
});

} // namespace errata
