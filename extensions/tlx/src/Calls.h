//===- Calls.h - Leaves a kernel with no calls ----------------------------===//

#ifndef GRAFT_TLX_CALLS_H
#define GRAFT_TLX_CALLS_H

#include "Tlx.h"

namespace graft::tlx {

/// Inlines even what is `noinline` or returns early. A buffer must be followed
/// to its allocation, and before Triton 3.9 a barrier in a function would wait
/// for the warps of every task.
mlir::LogicalResult inlineEverything(mlir::ModuleOp module);

} // namespace graft::tlx

#endif // GRAFT_TLX_CALLS_H
