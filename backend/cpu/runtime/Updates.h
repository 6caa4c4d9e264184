//===- Updates.h - The atomic updates that a thread has queued ------------===//

#ifndef GRAFT_CPU_RUNTIME_UPDATES_H
#define GRAFT_CPU_RUNTIME_UPDATES_H

#include "KernelABI.h"

namespace graft::cpu {

/// Makes the updates that this thread has deferred, so that no observer waits
/// for it. It may be called between any two of a program's ops.
void releaseUpdates();

/// Ends a thread's part in a launch: makes the updates that it has put off, and
/// gives up the stripes that it has used directly.
void finishUpdates(Program &program);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_UPDATES_H
