//===- Effects.h - What ops do to memory, and in which order --------------===//

#ifndef GRAFT_ERRATA_EFFECTS_H
#define GRAFT_ERRATA_EFFECTS_H

#include "Erratum.h"

namespace errata {

/// Whether `op` itself may write or synchronise without naming an address, as
/// calls, impure assembly and waits do.
bool hasOpaqueEffect(Operation *op);

/// Whether `op`, or an op in it, may change what a load would read.
bool mayChangeMemory(Operation *op);

/// Whether an atomic may tell another program of this one's progress, or the
/// reverse. One that only accumulates floats, with the default `sem`, does not.
bool maySignal(Operation *op);

/// Whether a barrier may stand beside `op`. Threads take their own ways through
/// the region of a reduction, say.
bool isRunByAllThreads(Operation *op);

/// Whether two pointers or descriptors may derive from one argument.
bool shareOrigin(Value first, Value second);

/// Whether `first` can run before `second` with no loop going round between.
bool precedes(Operation *first, Operation *second);

/// The ops inside `scope` that `values` are computed from.
llvm::SetVector<Operation *> getSlice(ValueRange values, Operation *scope);

/// False, in a way that Triton cannot fold, though LLVM can.
Value createOpaqueFalse(ImplicitLocOpBuilder &builder);

/// Builds a store that never happens. Triton must keep `value`, and take memory
/// to have changed.
void pretendToStore(ImplicitLocOpBuilder &builder, Value value);

} // namespace errata

#endif // GRAFT_ERRATA_EFFECTS_H
