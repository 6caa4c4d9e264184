//===- Checks.h - Refuses what a GPU could not run ------------------------===//

#ifndef GRAFT_TLX_CHECKS_H
#define GRAFT_TLX_CHECKS_H

#include "Tlx.h"

namespace graft::tlx {

/// Checks each op against those around it, as its verifier cannot.
mlir::LogicalResult checkInContext(tt::FuncOp kernel, int64_t warps,
                                   int64_t clusterSize);

/// `thread_id` is the one scalar that differs among a task's threads. No op of
/// tlx's may depend on it, nor any block if the task `isOneThread`.
mlir::LogicalResult checkThreadIds(tt::FuncOp kernel, bool isOneThread);

} // namespace graft::tlx

#endif // GRAFT_TLX_CHECKS_H
