//===- Sums.h - Atomic additions that wait for the end of the launch ------===//
//
// Threads that add to the same addresses take the cache line from each other.
// If nothing can watch the additions, each thread keeps totals of its own, as
// KernelABI.h describes.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_CODEGEN_SUMS_H
#define GRAFT_CPU_CODEGEN_SUMS_H

#include "CodeGen/Kernel.h"

namespace graft::cpu {

bool canDefer(const Kernel &k, tt::AtomicRMWOp op);

/// Adds `value`, which lies within a page, to the thread's totals. If they have
/// no room for it, `addNow` does the work.
void emitDeferredAdd(Kernel &k, Reg pointer, Reg value,
                     function_ref<void()> addNow);

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_SUMS_H
