//===- Launch.cpp - Runs every program of a grid --------------------------===//

#include "Launch.h"
#include "Checker.h"
#include "NativeCaller.h"
#include "Products/Workshop.h"
#include "ScratchMemory.h"
#include "Sightings.h"
#include "Threads.h"
#include "Updates.h"

#include <algorithm>
#include <chrono>
#include <sched.h>
#include <thread>
#include <utility>

using namespace graft::cpu;

namespace {

/// Less work than this is done sooner by the caller alone.
constexpr int64_t kBriefNanoseconds = 5000;
/// Each thread that takes part first has to fill its caches.
constexpr int64_t kNanosecondsPerThread = 600;
/// A thread takes this fraction of what is left of a share.
constexpr int64_t kClaimsPerShare = 4;
constexpr uint32_t kYieldsBeforeDescheduling = 64;
constexpr uint32_t kYieldsBeforeRescue = 8192;
/// About as many programs as a large GPU keeps resident at once.
constexpr size_t kMaxRescuers = 2048;

constexpr int64_t kSupervisionNanoseconds = 50'000'000;

thread_local ScratchMemory threadScratch;
/// While it is set, a paused program may hold this thread's memory.
thread_local bool isSupervising = false;

} // namespace

std::atomic<uint64_t> &Launch::getBriefShape() const {
  return kernel.briefShapes[shape >> (64 - LoadedKernel::kBriefBits)];
}

void Launch::plan(uint64_t scalarHash) {
  constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
  shape = ((scalarHash * kMixer + total) * kMixer) | 1;
  if (total > 1 && (kernel.mayWait || getBriefShape() != shape))
    threads = std::min<int64_t>(threadLimit(), total);
  if (threads == 1 || kernel.mayWait)
    return;
  shares = std::vector<Share>(threads);
  int64_t size = (total + threads - 1) / threads;
  for (int i = 0; i < threads; ++i) {
    shares[i].next = std::min(i * size, total);
    shares[i].end = std::min((i + 1) * size, total);
  }
}

std::optional<Fault> Launch::run(Supervisor newSupervisor) {
  supervisor = newSupervisor;
  launchingThread = pthread_self();
  if (isSupervising)
    runOnNewThread();
  else
    runOnThreads(
        threads, [](void *self) { static_cast<Launch *>(self)->work(); }, this);
  // Every program has started by now, so no rescuer can be added.
  std::vector<pthread_t> running;
  if (kernel.mayWait) {
    std::lock_guard<std::mutex> lock(mutex);
    running.swap(rescuers);
  }
  for (pthread_t rescuer : running)
    pthread_join(rescuer, nullptr);
  bool isBrief =
      busyNanoseconds < kBriefNanoseconds + threads * kNanosecondsPerThread;
  if (total > 1 && (isBrief || getBriefShape() == shape))
    getBriefShape().store(isBrief ? shape : 0, std::memory_order_relaxed);
  return firstFault;
}

void Launch::runOnNewThread() {
  auto body = [](void *self) -> void * {
    auto &launch = *static_cast<Launch *>(self);
    launch.work();
    --launch.helpers;
    return nullptr;
  };
  ++helpers;
  pthread_t thread;
  if (!startThread(thread, body, this))
    return recordFault({"memory"});
  awaitHelpers();
  pthread_join(thread, nullptr);
}

void Launch::work() {
  const bool isHelper = !pthread_equal(pthread_self(), launchingThread);
  if (isHelper)
    ++helpers;
  Worker worker;
  std::copy(grid.begin(), grid.end(), worker.count);
  worker.launch = this;
  worker.functions = functions;
  if (checker)
    checker->beginThread(worker);
  worker.scratch = threadScratch.reserve(scratchBytes);
  if (!worker.scratch)
    recordFault({"memory"});
  else if (!setjmp(worker.scheduler))
    runShares(worker);
  finishUpdates(worker);
  if (worker.workshop)
    worker.workshop->close();
  if (worker.wasSeen)
    forgetSighting(worker);
  if (isHelper)
    --helpers;
  else
    awaitHelpers();
}

/// OpenMP and the pool would wait too, but deaf to signals. This one sleeps for
/// a small part of the time that has passed, so it is never much too late.
void Launch::awaitHelpers() {
  constexpr int64_t kSpinNanoseconds = 200'000;
  constexpr int64_t kYieldNanoseconds = 2'000'000;
  constexpr int64_t kNapsPerWait = 128;
  if (!helpers)
    return;
  const int64_t start = graft_nanoseconds();
  while (helpers) {
    int64_t now = graft_nanoseconds();
    if (now - start < kSpinNanoseconds) {
      relax();
      continue;
    }
    supervise(now);
    if (now - start < kYieldNanoseconds)
      sched_yield();
    else
      std::this_thread::sleep_for(std::chrono::nanoseconds(
          std::min((now - start) / kNapsPerWait, kSupervisionNanoseconds)));
  }
}

void Launch::runShares(Worker &worker) {
  if (total == 1)
    return runPrograms(worker, whole);
  // Looking at shares that are done is no part of the work.
  int64_t busy = 0;
  auto runTimed = [&](Share &share) {
    if (share.next.load(std::memory_order_relaxed) >= share.end)
      return;
    int64_t start = graft_nanoseconds();
    runPrograms(worker, share);
    busy += graft_nanoseconds() - start;
  };
  if (shares.empty())
    runTimed(whole);
  for (size_t i = 0, own = threadOrdinal(); i < shares.size(); ++i)
    runTimed(shares[(own + i) % shares.size()]);
  busyNanoseconds += busy;
}

void Launch::runPrograms(Worker &worker, Share &share) {
  while (true) {
    int64_t left = share.end - share.next.load(std::memory_order_relaxed);
    if (left <= 0)
      return;
    // A program that waits must not hold up others claimed along with it.
    int64_t claim = 1;
    if (kernel.mayWait)
      yieldsSinceLastStart = 0;
    else
      claim = threads == 1 ? left : left / kClaimsPerShare + 1;
    int64_t first = share.next.fetch_add(claim);
    worker.id[0] = first % grid[0];
    worker.id[1] = first / grid[0] % grid[1];
    worker.id[2] = first / grid[0] / grid[1];
    for (int64_t n = std::min(claim, share.end - first); n > 0; --n) {
      if (failed.load(std::memory_order_relaxed))
        return;
      worker.current = {};
      if (checker)
        Checker::beginProgram(worker);
      if (functions) {
        runWithCaller(kernel.entry, slots, worker, scratchBytes);
        // A library may end a program before it has paid for its work.
        pause(worker, {worker, "unknown:0", 0, nullptr});
      } else {
        kernel.entry(slots, &worker);
      }
      for (int axis = 0; axis < 3 && ++worker.id[axis] == grid[axis]; ++axis)
        worker.id[axis] = 0;
    }
  }
}

void Launch::recordFault(const Fault &fault) {
  std::lock_guard<std::mutex> lock(mutex);
  if (!firstFault)
    firstFault = fault;
  failed = true;
}

const char *Launch::keep(const char *message) {
  std::lock_guard<std::mutex> lock(mutex);
  return messages.emplace_front(message).c_str();
}

void Launch::supervise(int64_t now) {
  if (!nextSupervision)
    nextSupervision = now + kSupervisionNanoseconds;
  if (now < nextSupervision || !supervisor.mayContinue)
    return;
  // A signal's handler may launch an observer, or fork.
  releaseUpdates();
  bool wasSupervising = std::exchange(isSupervising, true);
  bool mayContinue = supervisor.mayContinue(supervisor.context);
  isSupervising = wasSupervising;
  if (!mayContinue) {
    supervisor.mayContinue = nullptr;
    recordFault({"interrupt"});
  }
  // It may have had to wait for Python's lock, which must stay a small cost.
  constexpr int64_t kWorkPerWait = 50;
  int64_t end = graft_nanoseconds();
  nextSupervision =
      end + std::clamp((end - now) * kWorkPerWait, kSupervisionNanoseconds,
                       10 * kSupervisionNanoseconds);
}

void Launch::stopIfFailed(Worker &worker, const Position &position) {
  if (!failed)
    return;
  mutex.lock();
  stops.push_back(position);
  mutex.unlock();
  std::longjmp(worker.scheduler, 1);
}

void Launch::pause(Worker &worker, const Position &position) {
  worker.fuel = kFuel;
  int64_t now = graft_nanoseconds();
  if (now >= worker.nextSighting) {
    worker.wasSeen = worker.nextSighting != 0;
    if (worker.wasSeen) {
      recordSighting(worker, {supervisor.context, position});
      releaseUpdates();
    }
    worker.nextSighting = now + kSupervisionNanoseconds;
  }
  if (pthread_equal(pthread_self(), launchingThread))
    supervise(now);
  stopIfFailed(worker, position);
}

void Launch::yield(Worker &worker, const Position &position) {
  if (++worker.current.yields < kYieldsBeforeDescheduling) {
    stopIfFailed(worker, position);
    return relax();
  }
  pause(worker, position);
  if (whole.next < total && ++yieldsSinceLastStart % kYieldsBeforeRescue == 0)
    addRescuer();
  sched_yield();
}

/// Running programs may be waiting for one that has no thread yet, as at a
/// barrier across the grid. This gives it one.
void Launch::addRescuer() {
  std::lock_guard<std::mutex> lock(mutex);
  auto body = [](void *self) -> void * {
    static_cast<Launch *>(self)->work();
    return nullptr;
  };
  pthread_t rescuer;
  if (whole.next < total && !failed && rescuers.size() < kMaxRescuers &&
      startThread(rescuer, body, this))
    rescuers.push_back(rescuer);
}

void Worker::abandon(Fault fault) {
  fault.program = programId();
  launch->recordFault(fault);
  std::longjmp(scheduler, 1);
}

void graft_assert_failed(Program *program, const char *where,
                         const char *message) {
  Worker::of(program).abandon({"assert", where, message});
}

int64_t graft_nanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

void graft_pause(Program *program, const char *text, int32_t depth,
                 const int64_t *trips) {
  Worker &worker = Worker::of(program);
  worker.launch->pause(worker, {worker, text, depth, trips});
}

void graft_yield(Program *program, const char *text, int32_t depth,
                 const int64_t *trips) {
  Worker &worker = Worker::of(program);
  worker.launch->yield(worker, {worker, text, depth, trips});
  notePoll(worker);
}
