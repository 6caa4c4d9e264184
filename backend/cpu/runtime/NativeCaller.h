//===- NativeCaller.h - What the launcher offers to libraries -------------===//

#ifndef GRAFT_CPU_RUNTIME_NATIVECALLER_H
#define GRAFT_CPU_RUNTIME_NATIVECALLER_H

#include "Launch.h"

namespace graft::cpu {

/// Runs one program of a kernel that calls libraries, with a Caller for them.
void runWithCaller(KernelEntry entry, const uint64_t *slots, Worker &worker,
                   size_t scratchBytes);

/// Tells the libraries, if one has asked, that the program is polling memory.
void notePoll(Worker &worker);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_NATIVECALLER_H
