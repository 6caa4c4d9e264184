//===- Updates.cpp - The atomic updates that a thread has queued ----------===//
//
// A thread has a queue for each stripe (Stripes.h), so an address gets its
// updates in the order in which they were queued, and one lock serves many.
// Sums of integers do not depend on the order, so some pages get private
// totals.
//
// Deferred updates reach different addresses out of order, which a launch on
// another thread could see. So an observer first waits until none are held,
// and while there is one, each update is made at once.
//
//===----------------------------------------------------------------------===//

#include "Updates.h"
#include "Launch.h"
#include "Stripes.h"
#include "Threads.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <sched.h>
#include <utility>

using namespace graft::cpu;

namespace {

constexpr uint64_t kCacheLine = 64;
/// Each time that a queue has grown by so much, it is applied if its stripe is
/// free. A full queue waits for the stripe.
constexpr uint32_t kBatch = 256;
constexpr uint32_t kQueueLength = 4 * kBatch;
/// The vectors that wait should stay in the second-level cache.
constexpr size_t kValueBytes = 128 * 1024;
constexpr size_t kMaxVectors = 2048;
/// Fewer neighbours than this are queued one by one.
constexpr int kMinVectorLanes = 4;
constexpr size_t kStripesAhead = 2;
constexpr int kMaxPrefetchedLines = 48;
constexpr uint64_t kTotalPages = 256;

/// How many threads hold deferred updates, and how many observe.
alignas(kCacheLine) std::atomic<int> holders{0};
alignas(kCacheLine) std::atomic<int> observers{0};

uint64_t getLanesBelow(uint64_t lane) {
  return lane < kMaxUpdateLanes ? (uint64_t{1} << lane) - 1 : ~uint64_t{0};
}

void prefetchForWriting(uint64_t address) {
#if defined(__x86_64__)
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<void *>(address), 1);
#endif
}

class Queues {
public:
  void open(Program &owner, UpdateApplier newApplier, bool isMemoryShared);
  template <typename Bits>
  void add(const UpdateKind &kind, const uint64_t *addresses, uint64_t on,
           uint64_t starts);
  void addRun(const UpdateKind &kind, uint64_t address, uint64_t bytes,
              uint64_t skipped);
  void applyAll();
  template <typename Bits>
  void queueTotals();
  void close();
  void release();

private:
  void holdUnlessObserved();
  void push(uint64_t address, uint64_t tag, uint64_t operand);
  void pushVector(const UpdateKind &kind, uint64_t origin, uint64_t lanes);
  template <typename Bits>
  bool addToTotal(const UpdateKind &kind, uint64_t address, Bits value);
  void keepValues(uint64_t bytes);
  void apply(uint64_t stripe, bool waits);
  void prefetch(uint64_t stripe) const;

  /// With room for the run that fills it, and for the ends of its vectors.
  alignas(
      kCacheLine) char values[kValueBytes + kMaxRunBytes + 3 * kMaxUpdateBytes];
  alignas(kCacheLine) char totals[kTotalPages * kStripeBytes];
  /// Padded, so that their ends are spread over the sets of the cache.
  Update queues[kStripes][kQueueLength + kCacheLine / sizeof(Update)];
  UpdateVector vectors[kMaxVectors + kMaxUpdateLanes];
  uint32_t lengths[kStripes];
  /// The page that each page of `totals` stands for, or 0.
  uint64_t totalled[kTotalPages] = {};
  const UpdateKind *totalKind = nullptr;
  size_t vectorCount;
  Program *program;
  UpdateApplier applier;
  bool isShared;
  bool isHolder = false;
};

thread_local std::unique_ptr<Queues> threadQueues;

/// A child has none of its parent's other threads.
[[maybe_unused]] const int forkHandler =
    pthread_atfork(nullptr, nullptr, [] { holders = observers = 0; });

Queues &getQueues(Program &program) {
  return *static_cast<Queues *>(program.queues);
}

void Queues::open(Program &owner, UpdateApplier newApplier,
                  bool isMemoryShared) {
  std::fill_n(lengths, kStripes, 0);
  vectorCount = 0;
  program = &owner;
  applier = newApplier;
  isShared = isMemoryShared;
  owner.queues = this;
  owner.nextValues = values;
}

void Queues::apply(uint64_t number, bool waits) {
  Stripe &stripe = stripes[number];
  if (waits)
    stripe.lock();
  else if (!stripe.tryLock())
    return;
  applier(queues[number], queues[number] + lengths[number],
          isShared || stripe.directUsers.load(std::memory_order_acquire));
  stripe.unlock();
  lengths[number] = 0;
}

[[gnu::always_inline]] inline void Queues::push(uint64_t address, uint64_t tag,
                                                uint64_t operand) {
  uint64_t stripe = getStripe(address);
  uint32_t length = ++lengths[stripe];
  queues[stripe][length - 1] = {address | tag << kUpdateKindShift, operand};
  if (__builtin_expect(length % kBatch == 0, false))
    apply(stripe, length == kQueueLength);
}

/// Lane 0 is at `origin`. The lanes that are on may lie in two pages.
void Queues::pushVector(const UpdateKind &kind, uint64_t origin,
                        uint64_t lanes) {
  int shift = __builtin_ctz(kind.elementBytes);
  while (lanes) {
    uint64_t first = origin + (__builtin_ctzll(lanes) << shift);
    uint64_t pageEnd = first | (kStripeBytes - 1);
    uint64_t here = lanes & getLanesBelow(((pageEnd - origin) >> shift) + 1);
    uint64_t end = origin + ((64 - __builtin_clzll(here)) << shift);
    UpdateVector &vector = vectors[vectorCount++];
    vector = {origin, program->nextValues, here, end};
    push(first, kind.number | kVectorUpdate,
         reinterpret_cast<uintptr_t>(&vector));
    lanes ^= here;
  }
}

template <typename Bits>
[[gnu::always_inline]] inline bool
Queues::addToTotal(const UpdateKind &kind, uint64_t address, Bits value) {
  // A misaligned element keeps some low bits, and so matches no page.
  uint64_t page = address & ~(kStripeBytes - sizeof(Bits));
  uint64_t offset = address % sizeof totals;
  uint64_t &held = totalled[offset / kStripeBytes];
  if (held != page) {
    if (held || page % kStripeBytes != 0)
      return false;
    held = page;
    totalKind = &kind;
    std::memset(totals + page % sizeof totals, 0, kStripeBytes);
  }
  Bits total;
  std::memcpy(&total, totals + offset, sizeof total);
  total += value;
  std::memcpy(totals + offset, &total, sizeof total);
  return true;
}

template <typename Bits>
void Queues::add(const UpdateKind &kind, const uint64_t *addresses, uint64_t on,
                 uint64_t starts) {
  const char *operands = program->nextValues;
  // The lanes that begin a long enough run of neighbours.
  uint64_t longStarts =
      starts & getLanesBelow(kind.width) >> (kMinVectorLanes - 1);
  for (int distance = 1; distance < kMinVectorLanes; ++distance)
    longStarts &= ~(starts >> distance);
  size_t vectorsBefore = vectorCount;
  for (; longStarts; longStarts &= longStarts - 1) {
    uint64_t first = __builtin_ctzll(longStarts);
    uint64_t later = starts & ~getLanesBelow(first + 1);
    uint64_t run = ((later & -later) - 1) & ~getLanesBelow(first);
    pushVector(kind, addresses[first] - first * sizeof(Bits), on & run);
    on &= ~run;
  }
  const uint64_t tag = kind.number;
  const bool mayTotal = kind.mayTotal && isHolder;
  for (; on; on &= on - 1) {
    uint64_t lane = __builtin_ctzll(on);
    Bits value;
    std::memcpy(&value, operands + lane * sizeof value, sizeof value);
    if (!mayTotal || !addToTotal(kind, addresses[lane], value))
      push(addresses[lane], tag, value);
  }
  if (vectorCount != vectorsBefore)
    keepValues(kind.width * sizeof(Bits));
  if (kind.isDeferred)
    holdUnlessObserved();
}

void Queues::addRun(const UpdateKind &kind, uint64_t address, uint64_t bytes,
                    uint64_t skipped) {
  const char *operands = program->nextValues + skipped;
  for (uint64_t line = 0; line < bytes; line += kCacheLine)
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<void *>(address + line), 0, 2);
  for (uint64_t done = 0; done < bytes;) {
    uint64_t first = address + done;
    uint64_t inPage = ((~first % kStripeBytes) | (kind.elementBytes - 1)) + 1;
    uint64_t length = std::min(bytes - done, inPage);
    UpdateVector &vector = vectors[vectorCount++];
    vector = {first, operands + done, ~uint64_t{0}, first + length};
    push(first, kind.number | kVectorUpdate,
         reinterpret_cast<uintptr_t>(&vector));
    done += length;
  }
  keepValues((skipped + bytes + kCacheLine - 1) & -kCacheLine);
  if (kind.isDeferred)
    holdUnlessObserved();
}

/// An observer that the second look misses will see this thread as a holder.
[[gnu::always_inline]] inline void Queues::holdUnlessObserved() {
  if (!isHolder && !observers) {
    isHolder = true;
    ++holders;
  }
  if (!isHolder || observers)
    close();
}

void Queues::keepValues(uint64_t bytes) {
  program->nextValues += bytes;
  if (vectorCount >= kMaxVectors || program->nextValues >= values + kValueBytes)
    applyAll();
}

void Queues::prefetch(uint64_t stripe) const {
  prefetchForWriting(reinterpret_cast<uintptr_t>(&stripes[stripe]));
  int lines = 0;
  for (uint32_t i = 0; i < lengths[stripe] && lines < kMaxPrefetchedLines;
       ++i) {
    auto [target, operand] = queues[stripe][i];
    uint64_t first = target & getLanesBelow(kUpdateKindShift);
    uint64_t last = first;
    if (target >> kUpdateKindShift & kVectorUpdate) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      uint64_t end = reinterpret_cast<const UpdateVector *>(operand)->end;
      last += (end - first - 1) | (kCacheLine - 1);
    }
    for (first &= -kCacheLine; first <= last; first += kCacheLine, ++lines)
      prefetchForWriting(first);
  }
}

void Queues::applyAll() {
  uint8_t used[kStripes];
  size_t count = 0;
  // Threads start at different stripes, so as not to follow each other.
  constexpr uint64_t kSpacing = 37;
  for (uint64_t i = 0, first = threadOrdinal() * kSpacing; i < kStripes; ++i) {
    used[count] = (first + i) % kStripes;
    count += lengths[used[count]] != 0;
  }
  for (size_t i = 0; i < count + kStripesAhead; ++i) {
    if (i < count)
      prefetch(used[i]);
    if (i >= kStripesAhead)
      apply(used[i - kStripesAhead], /*waits=*/false);
  }
  for (size_t i = 0; i < count; ++i)
    if (lengths[used[i]])
      apply(used[i], /*waits=*/true);
  vectorCount = 0;
  program->nextValues = values;
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

/// An element whose total is zero may not be the kernel's, and is left alone.
template <typename Bits>
void Queues::queueTotals() {
  const uint64_t width = totalKind->width;
  for (uint64_t page : totalled) {
    for (uint64_t at = page; page && at < page + kStripeBytes;
         at += width * sizeof(Bits)) {
      Bits operands[kMaxUpdateLanes];
      std::memcpy(operands, totals + at % sizeof totals, width * sizeof(Bits));
      uint64_t lanes = 0;
      for (uint64_t lane = 0; lane < width; ++lane)
        lanes |= uint64_t{operands[lane] != 0} << lane;
      if (lanes && width == 1) {
        push(at, totalKind->number, operands[0]);
      } else if (lanes) {
        std::memcpy(program->nextValues, operands, width * sizeof(Bits));
        pushVector(*totalKind, at, lanes);
        keepValues(width * sizeof(Bits));
      }
    }
  }
}

void Queues::close() {
  if (totalKind && totalKind->elementBytes == sizeof(uint32_t))
    queueTotals<uint32_t>();
  else if (totalKind)
    queueTotals<uint64_t>();
  if (std::exchange(totalKind, nullptr))
    std::fill_n(totalled, kTotalPages, 0);
  applyAll();
  if (std::exchange(isHolder, false))
    --holders;
}

void Queues::release() {
  if (!isHolder)
    return;
  // The kernel takes it that a pause leaves its Program as it was.
  char *nextValues = program->nextValues;
  close();
  program->nextValues = nextValues;
}

/// One thread asks the system, for the whole launch.
bool isAnyShared(Launch &launch, const void *const *tensors, int32_t count) {
  auto state = Launch::Sharing::Unknown;
  if (launch.sharing.compare_exchange_strong(state, Launch::Sharing::Asked))
    launch.sharing = std::any_of(tensors, tensors + count, isSharedMemory)
                         ? Launch::Sharing::Shared
                         : Launch::Sharing::Private;
  while (launch.sharing == Launch::Sharing::Asked)
    relax();
  return launch.sharing == Launch::Sharing::Shared;
}

} // namespace

void graft_open_queues(Program *program, UpdateApplier applier,
                       const void *const *tensors, int32_t count) {
  Worker &worker = Worker::of(program);
  if (!threadQueues)
    threadQueues.reset(new (std::nothrow) Queues);
  if (!threadQueues)
    worker.abandon({"memory"});
  threadQueues->open(worker, applier,
                     isAnyShared(*worker.launch, tensors, count));
}

void graft_queue_updates(Program *program, const UpdateKind *kind,
                         const uint64_t *addresses, uint64_t on,
                         uint64_t starts) {
  Queues &queues = getQueues(*program);
  switch (kind->elementBytes) {
  case 1:
    return queues.add<uint8_t>(*kind, addresses, on, starts);
  case 2:
    return queues.add<uint16_t>(*kind, addresses, on, starts);
  case 4:
    return queues.add<uint32_t>(*kind, addresses, on, starts);
  default:
    return queues.add<uint64_t>(*kind, addresses, on, starts);
  }
}

void graft_queue_run(Program *program, const UpdateKind *kind, uint64_t address,
                     uint64_t bytes, uint64_t skipped) {
  getQueues(*program).addRun(*kind, address, bytes, skipped);
}

void graft_apply_updates(Program *program) { getQueues(*program).applyAll(); }

void graft_observe(Program *program) {
  if (std::exchange(Worker::of(program).isObserver, true))
    return;
  ++observers;
  while (holders)
    sched_yield();
}

void graft::cpu::releaseUpdates() {
  if (threadQueues)
    threadQueues->release();
}

void graft::cpu::finishUpdates(Program &program) {
  if (Worker::of(&program).isObserver)
    --observers;
  for (uint64_t i = 0; program.usesAnyStripe && i < kStripes; ++i)
    if (program.usesStripe[i])
      --stripes[i].directUsers;
  if (program.queues)
    getQueues(program).close();
}
