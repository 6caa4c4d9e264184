//===- Threads.cpp - The threads that programs run on ---------------------===//

#include "Threads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <dlfcn.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vector>

using namespace graft::cpu;

namespace {

constexpr int kMaxThreads = 1024;
constexpr size_t kStackBytes = size_t(2) << 20;
/// Long enough to bridge the Python between two launches.
constexpr std::chrono::microseconds kSpinTime{200};

thread_local int poolOrdinal = 0;

/// A counter that threads can wait on: they spin briefly, then sleep.
class alignas(64) Signal {
public:
  uint32_t value() const { return count; }

  void advance() {
    ++count;
    if (sleepers)
      futex(FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  void waitWhile(uint32_t seen) {
    auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (count == seen && std::chrono::steady_clock::now() < deadline)
      relax();
    while (count == seen) {
      ++sleepers;
      futex(FUTEX_WAIT_PRIVATE, seen);
      --sleepers;
    }
  }

private:
  void futex(int operation, uint32_t argument) {
    syscall(SYS_futex, &count, operation, argument, nullptr, nullptr, 0);
  }

  std::atomic<uint32_t> count{0};
  std::atomic<int> sleepers{0};
};

/// Workers that serve one job at a time. A job offers seats, and withdraws
/// those still empty when its caller is done, so it never waits for a wake-up.
class Pool {
public:
  void run(int threads, void (*newWork)(void *), void *newContext) {
    // The cores are taken by another Python thread's launch.
    if (busy.exchange(true))
      return newWork(newContext);
    hire(threads - 1);
    work = newWork;
    context = newContext;
    uint32_t target = finished.value() + threads - 1;
    seats = threads - 1;
    posted.advance();
    work(context);
    target -= seats.exchange(0);
    for (uint32_t seen; (seen = finished.value()) != target;)
      finished.waitWhile(seen);
    busy = false;
  }

private:
  void hire(size_t count) {
    cpu_set_t current;
    if (sched_getaffinity(0, sizeof current, &current) == 0 &&
        !CPU_EQUAL(&current, &affinity)) {
      affinity = current;
      for (pthread_t worker : workers)
        pthread_setaffinity_np(worker, sizeof affinity, &affinity);
    }
    pthread_t worker;
    while (workers.size() < count && startThread(worker, serve, this))
      workers.push_back(worker);
  }

  bool takeSeat() {
    int free = seats;
    while (free > 0 && !seats.compare_exchange_weak(free, free - 1))
      ;
    return free > 0;
  }

  static void *serve(void *self) {
    Pool &pool = *static_cast<Pool *>(self);
    pthread_setname_np(pthread_self(), "graft-cpu");
    poolOrdinal = ++pool.started;
    while (true) {
      uint32_t seen = pool.posted.value();
      if (pool.takeSeat()) {
        pool.work(pool.context);
        pool.finished.advance();
      }
      pool.posted.waitWhile(seen);
    }
  }

  Signal posted, finished;
  std::atomic<int> seats{0}, started{0};
  std::atomic<bool> busy{false};
  void (*work)(void *) = nullptr;
  void *context = nullptr;
  std::vector<pthread_t> workers;
  cpu_set_t affinity{};
};

struct OpenMP {
  void (*parallel)(void (*)(void *), void *, unsigned, unsigned);
  int (*maxThreads)();
  int (*procBind)();
  int (*threadNumber)();
};

// The pool is never destroyed: its workers outlive static destructors.
Pool *pool = new Pool;
std::atomic<const OpenMP *> openMP{nullptr};
bool forked = false;
int quota = kMaxThreads;

/// A child has none of its parent's threads, and libgomp would wait for them.
[[maybe_unused]] const int forkHandler = pthread_atfork(nullptr, nullptr, [] {
  pool = new Pool;
  forked = true;
});

template <typename Function>
bool findSymbol(void *library, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function;
}

} // namespace

void graft::cpu::adoptTorchThreads() {
  static OpenMP found;
  if (openMP)
    return;
  void *torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch && findSymbol(torch, "GOMP_parallel", found.parallel) &&
      // OpenMP keeps its own count for each thread; `at::get_num_threads` gives
      // a new thread the one from `torch.set_num_threads`.
      findSymbol(torch, "_ZN2at15get_num_threadsEv", found.maxThreads) &&
      findSymbol(torch, "omp_get_thread_num", found.threadNumber) &&
      findSymbol(torch, "omp_get_proc_bind", found.procBind))
    openMP = &found;
}

void graft::cpu::describeProcess(int cpuQuota, bool wasForked) {
  quota = cpuQuota > 0 ? cpuQuota : kMaxThreads;
  forked |= wasForked;
}

static long countAllowedCpus() {
  cpu_set_t affinity;
  return sched_getaffinity(0, sizeof affinity, &affinity) == 0
             ? CPU_COUNT(&affinity)
             : sysconf(_SC_NPROCESSORS_ONLN);
}

int graft::cpu::threadLimit() {
  const OpenMP *torch = openMP;
  const char *setting = std::getenv("OMP_NUM_THREADS");
  long limit = setting ? std::strtol(setting, nullptr, 10) : 0;
  if (limit <= 0) {
    // OMP_PROC_BIND pins the caller, whose mask then says nothing of the rest.
    bool isPinned = torch && !forked && torch->procBind();
    limit = isPinned ? quota : std::min<long>(quota, countAllowedCpus());
  }
  return std::clamp<long>(limit, 1, torch ? torch->maxThreads() : kMaxThreads);
}

/// Asked for a smaller team than its last, libgomp ends the other threads, and
/// PyTorch's next op starts them again. So all come, and the spare ones leave.
static void runOnTeam(const OpenMP &torch, int threads, void (*work)(void *),
                      void *context) {
  auto share = [&] {
    if (torch.threadNumber() < threads)
      work(context);
  };
  torch.parallel([](void *job) { (*static_cast<decltype(share) *>(job))(); },
                 &share, std::max(threads, torch.maxThreads()), 0);
}

void graft::cpu::runOnThreads(int threads, void (*work)(void *),
                              void *context) {
  const OpenMP *torch = openMP;
  if (threads <= 1)
    work(context);
  else if (torch && !forked)
    runOnTeam(*torch, threads, work, context);
  else
    pool->run(threads, work, context);
}

int graft::cpu::threadOrdinal() {
  const OpenMP *torch = openMP;
  return torch && !forked ? torch->threadNumber() : poolOrdinal;
}

bool graft::cpu::startThread(pthread_t &thread, void *(*body)(void *),
                             void *context) {
  sigset_t blocked, previous;
  sigfillset(&blocked);
  // Python's faulthandler should still report a kernel that crashes.
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE})
    sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int status = pthread_create(&thread, &attributes, body, context);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  return status == 0;
}
