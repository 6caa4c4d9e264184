//===- Memory.cpp - The GPU's memory and pinned memory --------------------===//

#include "Gpu.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <pthread.h>

namespace graft::pretend {
namespace {

/// PyTorch's CUDA allocator aligns and rounds each block to this.
constexpr size_t kGranule = 512;

size_t roundUp(size_t size) {
  return (size + kGranule - 1) / kGranule * kGranule;
}

void *allocateAligned(size_t size) {
  void *data = size ? std::aligned_alloc(kGranule, roundUp(size)) : nullptr;
  TORCH_CHECK_WITH(OutOfMemoryError, data || !size, "The host has no room for ",
                   size, " bytes");
  return data;
}

struct Statistic {
  std::atomic<int64_t> current, peak, allocated, freed;

  void change(int64_t amount) {
    (amount > 0 ? allocated : freed) += std::abs(amount);
    int64_t now = current += amount, most = peak;
    while (most < now && !peak.compare_exchange_weak(most, now)) {
    }
  }
};
Statistic blockCount, byteCount;

size_t capacity;
void (*collectGarbage)();
thread_local int gpuScopes = 0;

/// Linux would grant the memory, and kill the process once it is used.
void requireRoom(size_t size) {
  auto fits = [&] {
    return size <= capacity && byteCount.current + size <= capacity;
  };
  // A failed test's traceback holds its tensors in a cycle.
  if (!fits())
    collectGarbage();
  constexpr double kGiB = 1 << 30;
  TORCH_CHECK_WITH(OutOfMemoryError, fits(),
                   "CUDA out of memory. Tried to allocate ", size / kGiB,
                   " GiB. The pretended GPU has ", capacity / kGiB,
                   " GiB, of which ", byteCount.current / kGiB,
                   " are in use. GRAFT_CUDA_MEMORY sets its size.");
}

/// Owns memory of the GPU, and counts it meanwhile.
class Block {
public:
  Block(void *owned, size_t size) : owned(owned), size(size) { count(1); }
  explicit Block(c10::Storage host)
      : host(std::move(host)), size(this->host.nbytes()) {
    count(1);
  }
  ~Block() {
    count(-1);
    std::free(owned);
  }

  static c10::DataPtr share(Block *block) {
    return {block->host ? block->host.mutable_data() : block->owned, block,
            [](void *block) { delete static_cast<Block *>(block); }, kGpu};
  }

private:
  void count(int64_t sign) const {
    blockCount.change(size ? sign : 0);
    byteCount.change(sign * int64_t(roundUp(size)));
  }

  void *owned = nullptr;
  c10::Storage host;
  size_t size;
};

struct HostBackedAllocator : c10::Allocator {
  void copy_data(void *to, const void *from, size_t size) const override {
    std::memcpy(to, from, size);
  }
};

struct GpuAllocator final : HostBackedAllocator {
  c10::DataPtr allocate(size_t size) override {
    requireRoom(size);
    return Block::share(new Block(allocateAligned(size), size));
  }
};

/// Stands in front of the host's, where the CPU's kernels make their results.
struct LimitedAllocator final : HostBackedAllocator {
  c10::DataPtr allocate(size_t size) override {
    if (gpuScopes)
      requireRoom(size);
    return host->allocate(size);
  }
  c10::DeleterFnPtr raw_deleter() const override { return host->raw_deleter(); }

  c10::Allocator *host = c10::GetAllocator(c10::kCPU);
};

struct PinnedAllocator final : HostBackedAllocator {
  PinnedAllocator() {
    // A data loader forks its workers while another's thread pins batches.
    auto unlock = [] { mutex.unlock(); };
    pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  }

  c10::DataPtr allocate(size_t size) override {
    void *data = allocateAligned(std::max<size_t>(size, 1));
    std::lock_guard lock(mutex);
    sizes[reinterpret_cast<uintptr_t>(data)] = size;
    return {data, data, release, c10::kCPU};
  }

  static void release(void *data) {
    auto *self = static_cast<PinnedAllocator *>(pinnedAllocator());
    std::lock_guard lock(mutex);
    self->sizes.erase(reinterpret_cast<uintptr_t>(data));
    std::free(data);
  }

  bool holds(uintptr_t address) {
    std::lock_guard lock(mutex);
    auto block = sizes.lower_bound(address);
    return block != sizes.end() && address - block->first < block->second;
  }

  static inline std::mutex mutex;
  std::map<uintptr_t, size_t, std::greater<>> sizes;
};

} // namespace

// The allocators are never destroyed, since tensors may outlive `main`.
c10::Allocator *gpuAllocator() {
  static auto *allocator = new GpuAllocator;
  return allocator;
}

c10::Allocator *pinnedAllocator() {
  static auto *allocator = new PinnedAllocator;
  return allocator;
}

bool isPinned(const void *address) {
  return static_cast<PinnedAllocator *>(pinnedAllocator())
      ->holds(reinterpret_cast<uintptr_t>(address));
}

AllocatingForGpu::AllocatingForGpu() { ++gpuScopes; }
AllocatingForGpu::~AllocatingForGpu() { --gpuScopes; }

c10::DataPtr adoptMemory(c10::Storage host) {
  return Block::share(new Block(std::move(host)));
}

extern "C" void graftLimitMemory(size_t bytes, void (*collect)()) {
  collectGarbage = collect;
  capacity = bytes;
  c10::SetAllocator(c10::kCPU, new LimitedAllocator, /*priority=*/255);
}

extern "C" void graftMoveMemory(c10::StorageImpl *to, c10::StorageImpl *from) {
  to->set_data_ptr_noswap(from->set_data_ptr({}));
  to->set_nbytes(from->nbytes());
}

/// Writes the current, peak, allocated and freed numbers of blocks, then those
/// of bytes.
extern "C" void graftReadMemoryStatistics(int64_t *to) {
  for (Statistic *each : {&blockCount, &byteCount})
    for (auto *number :
         {&each->current, &each->peak, &each->allocated, &each->freed})
      *to++ = *number;
}

extern "C" void graftResetMemoryPeaks() {
  for (Statistic *each : {&blockCount, &byteCount})
    each->peak = each->current.load();
}

extern "C" void graftResetMemoryTotals() {
  for (Statistic *each : {&blockCount, &byteCount})
    each->allocated = each->freed = 0;
}

} // namespace graft::pretend
