//===- Stripes.h - Locks that stand in for atomic instructions ------------===//
//
// Every page of memory belongs to one of a few stripes. A thread that holds a
// stripe's lock may update its pages with plain loads and stores, unless some
// thread has said that it uses atomic instructions there, or another process
// may see the memory.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_STRIPES_H
#define GRAFT_CPU_RUNTIME_STRIPES_H

#include "KernelABI.h"

#include <atomic>

namespace graft::cpu {

class alignas(64) Stripe {
public:
  bool tryLock() {
    return !isHeld.load(std::memory_order_relaxed) && !isHeld.exchange(true);
  }
  void lock();
  void unlock() { isHeld.store(false, std::memory_order_release); }

  /// How many threads use atomic instructions here. It rises under the lock.
  std::atomic<int> directUsers{0};

private:
  std::atomic<bool> isHeld{false};
};

extern Stripe stripes[kStripes];

/// Whether the page of `address` is mapped so that other processes may share
/// it. It is false on a system that cannot tell.
bool isSharedMemory(const void *address);

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_STRIPES_H
