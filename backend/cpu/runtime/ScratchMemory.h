//===- ScratchMemory.h - Memory for a program's blocks --------------------===//

#ifndef GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H
#define GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H

#include "KernelABI.h"

#include <cstdlib>

namespace graft::cpu {

/// The scratch memory of a thread or a fiber, kept between launches.
class ScratchMemory {
public:
  ScratchMemory() = default;
  ScratchMemory(const ScratchMemory &) = delete;
  ScratchMemory &operator=(const ScratchMemory &) = delete;
  ~ScratchMemory() { std::free(memory); }

  /// Returns null if there is not that much.
  void *reserve(size_t bytes) {
    if (!memory || bytes > capacity) {
      std::free(memory);
      capacity = (bytes / kScratchAlignment + 1) * kScratchAlignment;
      memory = std::aligned_alloc(kScratchAlignment, capacity);
    }
    return memory;
  }

private:
  void *memory = nullptr;
  size_t capacity = 0;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_SCRATCHMEMORY_H
