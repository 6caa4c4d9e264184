//===- Gather.cpp - A gather's layout is not warp-local -------------------===//

#include "Erratum.h"

namespace errata {

namespace {
/// OptimizeThreadLocality spreads the table over a block's threads, and piles
/// the warps that are left on the gathered axis.
struct Spread {
  Spread(tt::GatherOp gather, const Search &search)
      : rows(getShape(gather.getSrc())[gather.getAxis()]) {
    int64_t columns = gather.getSrc().getType().getNumElements() / rows;
    int64_t spareLanes =
        search.warpSize / std::min<int64_t>(rows, search.warpSize);
    int64_t lanesAcross = std::min(columns, spareLanes);
    hasSpareWarps = columns / lanesAcross < search.mostWarps;
    rowsOfWarp = rows * (spareLanes / lanesAcross);
  }

  int64_t rows, rowsOfWarp;
  bool hasSpareWarps;
};
} // namespace

/// Triton asserts that no warp starts part of the way along the axis, which a
/// longer index makes untrue.
static bool spreadsWarpsAlongAxis(tt::GatherOp gather, const Search &search) {
  Spread spread(gather, search);
  return spread.hasSpareWarps &&
         getShape(gather.getIndices())[gather.getAxis()] > spread.rowsOfWarp;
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

// Each warp gets the whole table, and other blocks take over that layout, with
// as many registers for each of their rows.
static Detector gatherLongTable("gather-long-table", [](Search &search) {
  constexpr int64_t kFewRowsOfThread = 8, kMostSharedBytes = 32768;
  for (auto gather : search.all<tt::GatherOp>()) {
    Spread spread(gather, search);
    int64_t bytes = gather.getSrc().getType().getNumElements() *
                    graft::getElementBytes(elementOf(gather));
    if (spread.hasSpareWarps && bytes <= kMostSharedBytes &&
        spread.rows > kFewRowsOfThread * search.warpSize &&
        getShape(gather).size() > 1 && search.hit(gather))
      gather.setEfficientLayout(true);
  }
});

} // namespace errata
