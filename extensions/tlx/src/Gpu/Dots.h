//===- Dots.h - Asynchronous dots in place of their stand-ins -------------===//

#ifndef GRAFT_TLX_GPU_DOTS_H
#define GRAFT_TLX_GPU_DOTS_H

#include "Gpu/Marker.h"

namespace graft::tlx {

/// Undoes what Triton's pipeliner has done for the dots of zeros.
void removeStandInWaits(tt::FuncOp kernel);

/// Null, after an error, if Triton has not put the dot on the tensor cores.
/// `a` is null if that operand is a block.
mlir::Value createDot(mlir::ImplicitLocOpBuilder &builder, const Marker &marker,
                      mlir::Value a, mlir::Value b, mlir::Value useAcc);

/// Triton may have put a conversion between a dot and its wait.
void protectPendingDots(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_DOTS_H
