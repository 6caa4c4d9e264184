//===- Atomics.h - What direct and queued atomics share -------------------===//

#ifndef GRAFT_CPU_CODEGEN_ATOMICS_H
#define GRAFT_CPU_CODEGEN_ATOMICS_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// What an update by `value` makes of `old`. They are scalars or vectors.
Reg emitUpdated(CodeBuilder &b, tt::RMWOp operation, Type element, Reg old,
                Reg value);

/// Updates one element with atomic instructions, and gives its old value.
Reg emitAtomicUpdate(CodeBuilder &b, tt::RMWOp operation, Type element,
                     Reg pointer, Reg value);

/// Emits `op` if it is worth queueing; see Plan/Updates.h.
bool emitQueuedUpdate(Kernel &k, tt::AtomicRMWOp op);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_ATOMICS_H
