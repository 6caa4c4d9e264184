//===- Hazards.h - Keeps a task's own accesses in program order -----------===//
//
// A kernel's author orders tasks against each other, but takes each task for
// one thread. Triton keeps that illusion for what it can see. It sees no bulk
// copy, and takes a dot's buffers for read once the dot has started.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_HAZARDS_H
#define GRAFT_TLX_GPU_HAZARDS_H

#include "Origins.h"

namespace graft::tlx {

/// Adds fences, waits and barriers among a task's warps.
void orderAccesses(tt::FuncOp kernel, const Usages &usages, int64_t warps);

/// Whether nothing that has an effect can run after `op`.
bool isAtEnd(mlir::Operation *op);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_HAZARDS_H
