//===- Threads.h - The threads that programs run on -----------------------===//

#ifndef GRAFT_CPU_RUNTIME_THREADS_H
#define GRAFT_CPU_RUNTIME_THREADS_H

#include <pthread.h>

namespace graft::cpu {

/// Borrows PyTorch's OpenMP threads from now on, if PyTorch is loaded. They
/// spin for milliseconds after each op, so a second pool would fight them.
void adoptTorchThreads();

/// Takes what was so before this library loaded: the CPUs that the control
/// groups allow, or 0 for any number, and whether the process is a forked copy.
void describeProcess(int cpuQuota, bool wasForked);

/// How many threads a launch may use: `OMP_NUM_THREADS`, else the CPUs in the
/// caller's affinity mask and the quota, and no more than PyTorch's setting. It
/// reads the environment, so the caller holds the GIL.
int threadLimit();

/// Calls `work(context)` on this thread and on up to `threads - 1` others, and
/// waits for all of them. `work` must be able to finish the job alone.
void runOnThreads(int threads, void (*work)(void *), void *context);

/// A small number that a thread keeps from one launch to the next.
int threadOrdinal();

/// Starts a thread that takes no signals and has room for a kernel's stack.
bool startThread(pthread_t &thread, void *(*body)(void *), void *context);

/// Tells the processor that this is a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_THREADS_H
