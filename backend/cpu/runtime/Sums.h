//===- Sums.h - The atomic additions that a thread has put off ------------===//

#ifndef GRAFT_CPU_RUNTIME_SUMS_H
#define GRAFT_CPU_RUNTIME_SUMS_H

#include "KernelABI.h"

namespace graft::cpu {

/// Adds what `program`'s thread has gathered to memory, atomically.
void flushSums(const Program &program);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SUMS_H
