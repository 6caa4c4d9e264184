//===- Scatter.cpp - A quick log for a scatter that writes elements once --===//

#include "Scatter.h"

#include <cstring>
#include <sys/mman.h>

using namespace graft::cpu;

ScatterLog::ScatterLog(const char *begin, size_t bytes, int32_t elementBytes)
    : begin(begin), elementBytes(elementBytes),
      mappedBytes((bytes / elementBytes + 1) * sizeof(uint32_t)) {
  void *memory = mmap(nullptr, mappedBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  owners = memory == MAP_FAILED ? nullptr
                                : static_cast<std::atomic<uint32_t> *>(memory);
}

ScatterLog::~ScatterLog() {
  if (owners)
    munmap(owners, mappedBytes);
}

uint32_t ScatterLog::beginStore(Moment now, int32_t site, int64_t count) {
  std::lock_guard<std::mutex> lock(mutex);
  if (count >= kBusy - next)
    return kHandedOver;
  stores.push_back({next, site, now});
  next += count;
  return stores.back().first;
}

template <size_t Bytes>
int64_t ScatterLog::storeEach(const Lanes &lanes, int64_t lane,
                              uint32_t first) {
  constexpr int64_t kAhead = 16;
  for (; lane < lanes.count; ++lane) {
    if (lane + kAhead < lanes.count && lanes.isOn(lane + kAhead)) {
      __builtin_prefetch(lanes.addresses[lane + kAhead], /*rw=*/1);
      __builtin_prefetch(
          &owners[(lanes.addresses[lane + kAhead] - begin) / Bytes], /*rw=*/1);
    }
    if (!lanes.isOn(lane))
      continue;
    char *address = lanes.addresses[lane];
    std::atomic<uint32_t> &owner = owners[(address - begin) / Bytes];
    uint32_t none = 0;
    if (!owner.compare_exchange_strong(none, kBusy, std::memory_order_acquire))
      break;
    std::memcpy(address, lanes.values + lane * Bytes, Bytes);
    owner.store(first + lane, std::memory_order_release);
  }
  return lane;
}

int64_t ScatterLog::storeFresh(const Lanes &lanes, int64_t lane, uint32_t first,
                               Races &races, Races::Local &local) {
  if (first != kHandedOver)
    lane = elementBytes == 8   ? storeEach<8>(lanes, lane, first)
           : elementBytes == 4 ? storeEach<4>(lanes, lane, first)
           : elementBytes == 2 ? storeEach<2>(lanes, lane, first)
                               : storeEach<1>(lanes, lane, first);
  while (lane < lanes.count && !lanes.isOn(lane))
    ++lane;
  if (lane == lanes.count)
    return lane;
  char *address = lanes.addresses[lane];
  std::atomic<uint32_t> &owner = owners[(address - begin) / elementBytes];
  if (owner == kHandedOver)
    return lane;
  std::lock_guard<std::mutex> lock(mutex);
  uint32_t number = 0;
  while (!owner.compare_exchange_strong(number, kHandedOver) &&
         number == kBusy) {
    number = 0;
    sched_yield();
  }
  if (number && number != kHandedOver) {
    const Store &store = *--std::partition_point(
        stores.begin(), stores.end(),
        [&](const Store &each) { return each.first <= number; });
    races.addStore(local, address, elementBytes, store.moment, store.site,
                   number - store.first);
  }
  owner = kHandedOver;
  return lane;
}
