//===- ScratchMemory.h - Memory for a program's blocks --------------------===//

#ifndef GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H
#define GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H

#include "KernelABI.h"

#include <cstdlib>
#include <sys/mman.h>

namespace graft::cpu {

/// The scratch memory of a thread or a fiber, kept between launches.
class ScratchMemory {
public:
  ScratchMemory() = default;
  /// In small pages, a large buffer is spread unevenly over the cache.
  explicit ScratchMemory(bool likesHugePages)
      : likesHugePages(likesHugePages) {}
  ScratchMemory(const ScratchMemory &) = delete;
  ScratchMemory &operator=(const ScratchMemory &) = delete;
  ~ScratchMemory() { std::free(memory); }

  /// Returns null if there is not that much.
  void *reserve(size_t bytes) {
    if (!memory || bytes > capacity) {
      std::free(memory);
      bool isLarge = likesHugePages && bytes >= kHugePage / 4;
      size_t grain = isLarge ? kHugePage : kScratchAlignment;
      capacity = (bytes / grain + 1) * grain;
      memory = std::aligned_alloc(grain, capacity);
      if (memory && isLarge)
        madvise(memory, capacity, MADV_HUGEPAGE);
    }
    return memory;
  }

private:
  static constexpr size_t kHugePage = size_t{1} << 21;

  bool likesHugePages = false;
  void *memory = nullptr;
  size_t capacity = 0;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H
