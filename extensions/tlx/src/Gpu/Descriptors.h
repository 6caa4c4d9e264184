//===- Descriptors.h - Gives descriptors addresses that last --------------===//

#ifndef GRAFT_TLX_GPU_DESCRIPTORS_H
#define GRAFT_TLX_GPU_DESCRIPTORS_H

#include "Gpu/Memory.h"

namespace graft::tlx {

int64_t countRings(tt::FuncOp kernel);

/// Takes a counter for each ring, which chooses the slot. Keeps each descriptor
/// that varies where the kernel makes it.
void placeDescriptors(tt::FuncOp kernel, int64_t warps, Memory &memory);

/// Moves descriptors to their slots, and replaces the cast of each to an
/// integer by its address. Fails if Triton has given one a swizzle that tlx's
/// buffers do not have.
mlir::LogicalResult finishDescriptors(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_DESCRIPTORS_H
