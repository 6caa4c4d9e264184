//===- Runs.h - Whether Triton will see that a load is in runs ------------===//
//
// Triton stops at a `cp.async` unless it can tell that the copy is of aligned
// runs of four bytes. These are forms in which every release can.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_RUNS_H
#define GRAFT_TLX_GPU_RUNS_H

#include "Tlx.h"

namespace graft::tlx {

/// Whether, along `axis`, each `length` pointers are consecutive and aligned.
bool pointsToRuns(mlir::Value pointers, int axis, int64_t length);

/// Whether, along `axis`, each `length` elements of the mask are equal.
bool keepsRunsWhole(mlir::Value mask, int axis, int64_t length);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_RUNS_H
