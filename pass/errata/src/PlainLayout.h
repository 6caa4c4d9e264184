//===- PlainLayout.h - A layout that every lowering handles ---------------===//

#ifndef GRAFT_ERRATA_PLAINLAYOUT_H
#define GRAFT_ERRATA_PLAINLAYOUT_H

#include "Erratum.h"

namespace errata {

/// A blocked layout that fills the last dimensions first.
inline Attribute getPlainLayout(RankedTensorType type,
                                const ttg::Distribution &threads) {
  SmallVector<int64_t> room(type.getShape()), sizes(type.getRank(), 1);
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(type.getRank())));
  auto deal = [&](int64_t left) {
    SmallVector<int64_t> counts(type.getRank());
    for (int64_t dim : order) {
      counts[dim] = dim == 0 ? left : std::min(left, room[dim]);
      left /= counts[dim];
      room[dim] = std::max<int64_t>(1, room[dim] / counts[dim]);
    }
    return counts;
  };
  SmallVector<int64_t> lanes = deal(int64_t{1} << threads.lane.size());
  SmallVector<int64_t> warps = deal(int64_t{1} << threads.warp.size());
  return ttg::Layout::blocked(type.getContext(), sizes, lanes, warps, order)
      .getAttribute();
}

} // namespace errata

#endif // GRAFT_ERRATA_PLAINLAYOUT_H
