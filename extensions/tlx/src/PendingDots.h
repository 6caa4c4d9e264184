//===- PendingDots.h - Finds uses of dots that may be unfinished ----------===//

#ifndef GRAFT_TLX_PENDINGDOTS_H
#define GRAFT_TLX_PENDINGDOTS_H

#include "Tlx.h"
#include "llvm/ADT/MapVector.h"

namespace graft::tlx {

/// A wait for this many is the weakest that there is.
constexpr int64_t kMaxPendingDots = 7;

/// A use, by an ordinary op, of a dot's result that did not come out of a wait
/// that covers the dot.
struct EarlyUse {
  mlir::Operation *dot;
  /// Some wait has covered the dot on every path, though it took another block.
  bool isCovered;
};

/// For `tlx.dot` and for an asynchronous `ttng.warp_group_dot` alike.
struct PendingDots {
  llvm::MapVector<mlir::OpOperand *, EarlyUse> uses;
  /// The ends of loops that a dot of a block may outlast, each with the most
  /// that a wait there may leave pending. The next trip writes that block's
  /// registers again.
  llvm::MapVector<mlir::Operation *, int64_t> overlappingTrips;
};

PendingDots findPendingDots(mlir::Region &body);

} // namespace graft::tlx

#endif // GRAFT_TLX_PENDINGDOTS_H
