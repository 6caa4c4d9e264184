//===- Checks.h - Calls of the checker, in checked mode -------------------===//

#ifndef GRAFT_CPU_CODEGEN_CHECKS_H
#define GRAFT_CPU_CODEGEN_CHECKS_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

/// The `origin` of KernelABI.h for a pointer or a descriptor.
int32_t findOrigin(Value pointer);

// In these, `op` is an access whose first operand is its pointer. All but
// `emitCheckedStore` emit nothing unless the kernel is checked.

/// Reports each stride that a program id is multiplied by, in 32 bits, on the
/// way to the pointer.
void emitWrapChecks(Kernel &k, Operation *op);

/// Checks a load of `count` elements that are `stride` bytes apart.
void emitLoadCheck(Kernel &k, Operation *op, Reg first, Reg stride,
                   unsigned count);

/// Checks an atomic access, or a volatile load, of one element.
void emitAtomicCheck(Kernel &k, Operation *op, Reg pointer);

/// Has the checker store the `count` lanes of `value`, `stride` bytes apart.
void emitCheckedStore(Kernel &k, Operation *op, Reg first, Reg stride,
                      unsigned count, Reg value);

/// Emits a `kCheckOriginOp`.
void emitOriginCheck(Kernel &k, Operation *op);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_CHECKS_H
