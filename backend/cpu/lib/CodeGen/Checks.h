//===- Checks.h - Calls of the checker, in checked mode -------------------===//
//
// These emit the ops of Check/CheckOps.h.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_CHECKS_H
#define GRAFT_CPU_CODEGEN_CHECKS_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

void emitCheck(Kernel &k, Operation *op);
void emitAccessCheck(Kernel &k, Operation *op);
void emitEvent(Kernel &k, Operation *op);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_CHECKS_H
