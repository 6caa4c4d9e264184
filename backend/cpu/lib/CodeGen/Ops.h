//===- Ops.h - Ops that have loops of their own ---------------------------===//
//
// Each expects buffers for the results that are blocks, and no load fused into
// its operands.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_OPS_H
#define GRAFT_CPU_CODEGEN_OPS_H

#include "CodeGen/Lanes.h"

namespace graft::cpu {

void emitDot(Kernel &k, tt::DotOp dot);
void emitTileTranspose(Kernel &k, tt::TransOp trans);

/// Any of the `tt.atomic_` ops.
void emitAtomic(Kernel &k, Operation *op);

/// A `kCheckOriginOp`.
void emitOriginCheck(Kernel &k, Operation *op);

void emitPrint(Kernel &k, tt::PrintOp print);
void emitAssert(Kernel &k, tt::AssertOp check);
void emitHistogram(Kernel &k, tt::HistogramOp histogram);
void emitMap(Kernel &k, tt::MapElementwiseOp map);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_OPS_H
