//===- Elements.h - Reaches a slice element by element --------------------===//
//
// Triton has no view of a slice that cuts the swizzle's pattern, so tlx works
// out the address of each element. `start` is the slice's real address.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_GPU_ELEMENTS_H
#define GRAFT_TLX_GPU_ELEMENTS_H

#include "Tlx.h"

namespace graft::tlx {

mlir::Value loadElements(mlir::ImplicitLocOpBuilder &b, mlir::Value start,
                         ViewType view);
void storeElements(mlir::ImplicitLocOpBuilder &b, mlir::Value start,
                   ViewType view, mlir::Value block);

} // namespace graft::tlx

#endif // GRAFT_TLX_GPU_ELEMENTS_H
