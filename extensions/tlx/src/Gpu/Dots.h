//===- Dots.h - Asynchronous dots in place of their stand-ins -------------===//

#ifndef GRAFT_TLX_GPU_DOTS_H
#define GRAFT_TLX_GPU_DOTS_H

#include "Gpu/Marker.h"
#include "graft/Dialect/TTG/Ops.h"

namespace graft::tlx {

/// Undoes what Triton's pipeliner has done for the dots of zeros.
void removeStandInWaits(tt::FuncOp kernel);

/// The dot of zeros behind a marker. Null if it is not on the tensor cores.
ttng::WarpGroupDotOp getStandIn(const Marker &marker);

/// A `tlx.dot_wait`, which `protectPendingDots` lowers.
mlir::Value createWait(mlir::ImplicitLocOpBuilder &b, mlir::Value block,
                       int64_t pending);

/// Adds the waits that registers need. Triton may have put a conversion between
/// a dot and its wait, and a loop may write a running dot's operand.
void protectPendingDots(tt::FuncOp kernel);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_DOTS_H
