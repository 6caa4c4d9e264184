//===- SharedMemory.cpp - The bytes of one program's buffers --------------===//

#include "SharedMemory.h"

#include <cstring>

namespace graft::tlx::runtime {

constexpr int64_t kRunBytes = 16;

/// Calls `visit(real address, offset in the block, bytes)` for each stretch of
/// the view that swizzling keeps together.
template <typename Visit>
static void forEachRun(int64_t address, const View &view, Visit visit) {
  const TileLayout layout = view.layout;
  int64_t rowBytes = view.getRowBytes();
  int64_t stripColumns = layout.getStripColumns();
  int64_t stripBytes = stripColumns * layout.elementBytes;
  int64_t width = std::min(rowBytes, stripBytes);
  bool hasWholeRuns = layout.getSwizzleBytes() && width >= kRunBytes;
  for (int64_t column = 0; column < view.columns; column += stripColumns) {
    int64_t first = address + layout.getOffset(0, column);
    int64_t offset = column * layout.elementBytes;
    for (int64_t row = 0; row < view.rows;
         ++row, first += stripBytes, offset += rowBytes) {
      if (!hasWholeRuns)
        visit(layout.swizzle(first), offset, width);
      for (int64_t at = 0; hasWholeRuns && at < width; at += kRunBytes)
        visit(layout.swizzle(first + at), offset + at, kRunBytes);
    }
  }
}

void Footprint::assign(int64_t address, const View &view) {
  ranges.clear();
  int64_t stripColumns = view.layout.getStripColumns();
  if (view.columns >= stripColumns) {
    // Swizzling moves nothing out of its row of a strip.
    int64_t bytes = view.rows * stripColumns * view.layout.elementBytes;
    for (int64_t column = 0; column < view.columns; column += stripColumns) {
      int64_t begin = address + view.layout.getOffset(0, column);
      ranges.push_back({begin, begin + bytes});
    }
  } else {
    forEachRun(address, view, [&](int64_t begin, int64_t, int64_t bytes) {
      ranges.push_back({begin, begin + bytes});
    });
    std::sort(ranges.begin(), ranges.end(),
              [](Range a, Range b) { return a.begin < b.begin; });
  }
  size_t kept = 0;
  for (Range range : ranges) {
    if (kept && ranges[kept - 1].end == range.begin)
      ranges[kept - 1].end = range.end;
    else
      ranges[kept++] = range;
  }
  ranges.resize(kept);
}

bool Footprint::overlaps(const Footprint &other) const {
  auto own = ranges.begin();
  for (Range range : other.ranges) {
    while (own != ranges.end() && own->end <= range.begin)
      ++own;
    if (own != ranges.end() && own->begin < range.end)
      return true;
  }
  return false;
}

bool Footprint::contains(const Footprint &other) const {
  auto own = ranges.begin();
  for (Range range : other.ranges) {
    while (own != ranges.end() && own->end < range.end)
      ++own;
    if (own == ranges.end() || own->begin > range.begin)
      return false;
  }
  return true;
}

void SharedMemory::read(int64_t address, const View &view, char *block) const {
  const char *base = bytes.data();
  forEachRun(address, view, [=](int64_t at, int64_t offset, int64_t size) {
    std::memcpy(block + offset, base + at, size);
  });
}

void SharedMemory::write(int64_t address, const View &view, const char *block) {
  char *base = bytes.data();
  forEachRun(address, view, [=](int64_t at, int64_t offset, int64_t size) {
    std::memcpy(base + at, block + offset, size);
  });
}

void SharedMemory::poison(const Footprint &footprint) {
  for (auto [begin, end] : footprint.getRanges())
    std::fill(bytes.begin() + begin, bytes.begin() + end, kPoison);
}

} // namespace graft::tlx::runtime
