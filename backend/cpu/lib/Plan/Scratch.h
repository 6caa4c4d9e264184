//===- Scratch.h - The memory that holds a thread's blocks ----------------===//

#ifndef GRAFT_CPU_PLAN_SCRATCH_H
#define GRAFT_CPU_PLAN_SCRATCH_H

#include "OpTraits.h"

#include <map>

namespace graft::cpu {

constexpr int64_t kCacheLine = 64;

/// Where a block is in scratch memory. Strides count elements.
struct Buffer {
  int64_t offset = 0;
  Type element;
  SmallVector<int64_t, 4> strides;
};

/// Hands out scratch memory, lowest address first so that it stays in cache.
class Scratch {
public:
  /// With `padded`, rows are spread over all the sets of the cache.
  Buffer allocate(Type element, ArrayRef<int64_t> shape, bool padded = false);
  void release(const Buffer &buffer) { live.erase(buffer.offset); }
  /// The bytes that each thread needs for all that was allocated so far.
  int64_t getSize() const;
  /// The end of the last buffer that is not yet released.
  int64_t getLiveBytes() const {
    return live.empty() ? 0 : live.rbegin()->second;
  }

private:
  /// The end of each buffer, by its start.
  std::map<int64_t, int64_t> live;
  int64_t peak = 0;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_SCRATCH_H
