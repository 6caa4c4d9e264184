//===- SharedMemory.h - The bytes of one program's buffers ----------------===//

#ifndef GRAFT_TLX_RUNTIME_SHAREDMEMORY_H
#define GRAFT_TLX_RUNTIME_SHAREDMEMORY_H

#include "Constants.h"

#include <vector>

namespace graft::tlx::runtime {

/// The bytes that a view covers.
class Footprint {
public:
  struct Range {
    int64_t begin;
    int64_t end;
  };

  void assign(int64_t address, const View &view);
  bool overlaps(const Footprint &other) const;
  bool contains(const Footprint &other) const;
  /// They rise, and none touches the next.
  const std::vector<Range> &getRanges() const { return ranges; }

private:
  std::vector<Range> ranges;
};

/// Blocks go in and out dense and row-major.
class SharedMemory {
public:
  explicit SharedMemory(int64_t size) : bytes(size, kPoison) {}

  void read(int64_t address, const View &view, char *block) const;
  void write(int64_t address, const View &view, const char *block);
  void poison(const Footprint &footprint);

private:
  /// NaN in every type of float, and -1 in integers.
  static constexpr char kPoison = '\xff';

  std::vector<char> bytes;
};

} // namespace graft::tlx::runtime

#endif // GRAFT_TLX_RUNTIME_SHAREDMEMORY_H
