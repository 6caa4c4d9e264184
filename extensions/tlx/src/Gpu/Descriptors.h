//===- Descriptors.h - Gives descriptors addresses that last --------------===//
//
// Triton has one place for each descriptor that a kernel makes, and writes it
// again on each trip of a loop. Copies that have been started still need it.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_DESCRIPTORS_H
#define GRAFT_TLX_GPU_DESCRIPTORS_H

#include "Gpu/Memory.h"

namespace graft::tlx {

/// Those that a loop makes for tlx's copies, and have no slot named.
int64_t countRemadeDescriptors(tt::FuncOp kernel);

/// Gives each of those a ring of slots, and takes a counter for each.
void rotateDescriptors(tt::FuncOp kernel, int64_t warps, Memory &memory);

/// Moves descriptors to their slots, and replaces the cast of each to an
/// integer by its address. Fails if Triton has given one a swizzle that tlx's
/// buffers do not have.
mlir::LogicalResult finishDescriptors(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_DESCRIPTORS_H
