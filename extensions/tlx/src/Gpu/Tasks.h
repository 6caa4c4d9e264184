//===- Tasks.h - Carries tasks through Triton's passes --------------------===//
//
// Triton would share blocks between tasks that lay in one function, and gives a
// function one number of warps. So each worker travels as a function.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_TASKS_H
#define GRAFT_TLX_GPU_TASKS_H

#include "Tlx.h"

namespace graft::tlx {

/// Publishes as "warps" the functions that need another number than `warps`.
void outlineTasks(tt::FuncOp kernel, int64_t warps);

/// The reverse of `outlineTasks`.
mlir::LogicalResult restoreTasks(tt::FuncOp kernel);

/// Turns the `tlx.tasks` that `restoreTasks` gave into `ttg.warp_specialize`.
void specializeWarps(tt::FuncOp kernel);

/// Has every warp of the program, idle ones too, wait for the cluster.
void syncClusterWithWorkers(mlir::ImplicitLocOpBuilder &b, int64_t workerWarps);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_TASKS_H
