//===- Ops.h - Ops that have loops of their own ---------------------------===//
//
// Each expects its results that are blocks to have buffers, and every load that
// its operands need to have been made.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_OPS_H
#define GRAFT_CPU_CODEGEN_OPS_H

#include "CodeGen/LaneEvaluator.h"

namespace graft::cpu {

void emitDot(Kernel &k, tt::DotOp dot);
/// Any op of Products/ProductOps.h.
void emitProductOp(Kernel &k, Operation *op);
void emitTileTranspose(Kernel &k, tt::TransOp trans);

/// Any of the `tt.atomic_` ops.
void emitAtomic(Kernel &k, Operation *op);

/// A `cpu.call`.
void emitNativeCall(Kernel &k, Operation *op);

void emitPrint(Kernel &k, tt::PrintOp print);
void emitAssert(Kernel &k, tt::AssertOp check);
void emitHistogram(Kernel &k, tt::HistogramOp histogram);
void emitMap(Kernel &k, tt::MapElementwiseOp map);

/// Emits a loop that runs `body` for each element of `like`, a block or scalar.
void forEachElement(Kernel &k, Value like,
                    function_ref<void(LaneEvaluator &, const Point &)> body);

/// Makes `value` the element of `result`, a block or scalar, at `point`.
void defineElement(LaneEvaluator &lanes, Value result, const Point &point,
                   Reg value);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_OPS_H
