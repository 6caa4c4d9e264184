//===- Resources.h - Fits a kernel into a multiprocessor ------------------===//
//
// A kernel that needs too much is a matter for the autotuner, and no fault of
// the extension's. So these functions publish "overflow" and do not fail.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_RESOURCES_H
#define GRAFT_TLX_RESOURCES_H

#include "Origins.h"

namespace graft::tlx {

/// Warps are launched, and given registers, in groups of this many.
constexpr int64_t kGroupWarps = 4;
constexpr int64_t kLeastBudget = 24;

/// The warps that a kernel launches beside its own.
int64_t getWorkerWarps(tt::FuncOp kernel);

/// Returns whether the buffers and barriers fit.
bool checkSharedMemory(tt::FuncOp kernel, bool isInCluster);

/// Gives every task a budget, or none. `maxRegisters` is the launch's, or 0.
/// Returns whether the warps, the budgets and the dots' accumulators fit.
bool assignRegisters(tt::FuncOp kernel, int64_t warps, int64_t maxRegisters);

} // namespace graft::tlx

#endif // GRAFT_TLX_RESOURCES_H
