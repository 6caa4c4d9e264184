//===- Stripes.cpp - Locks that stand in for atomic instructions ----------===//

#include "Stripes.h"
#include "Threads.h"

#include <cerrno>
#include <new>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace graft::cpu;

Stripe graft::cpu::stripes[kStripes];

/// A child has none of the threads that held or used stripes in its parent.
[[maybe_unused]] static const int forkHandler =
    pthread_atfork(nullptr, nullptr, [] {
      for (Stripe &stripe : stripes)
        new (&stripe) Stripe;
    });

void Stripe::lock() {
  constexpr int kSpinsBeforeYielding = 256;
  for (int spins = 0; !tryLock(); spins += spins < kSpinsBeforeYielding) {
    if (spins < kSpinsBeforeYielding)
      relax();
    else
      sched_yield();
  }
}

/// Linux makes a second mapping of a page only if that page is a shared one.
static bool canMapAgain(const void *address) {
  static const uintptr_t pageBytes = sysconf(_SC_PAGESIZE);
  const char *page = static_cast<const char *>(address) -
                     reinterpret_cast<uintptr_t>(address) % pageBytes;
  void *copy = mremap(const_cast<char *>(page), 0, pageBytes, MREMAP_MAYMOVE);
  if (copy == MAP_FAILED)
    return errno != EINVAL && errno != EFAULT;
  munmap(copy, pageBytes);
  return true;
}

bool graft::cpu::isSharedMemory(const void *address) {
  static const bool canTell = !canMapAgain(stripes);
  return canTell && canMapAgain(address);
}

void graft_use_stripe(Program *program, uint64_t number) {
  Stripe &stripe = stripes[number];
  stripe.lock();
  ++stripe.directUsers;
  stripe.unlock();
  program->usesStripe[number] = program->usesAnyStripe = true;
}
