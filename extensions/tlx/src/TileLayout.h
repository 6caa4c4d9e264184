//===- TileLayout.h - Where a tile's elements lie in shared memory --------===//
//
// This is the layout that TMA writes and `wgmma` reads. It needs no MLIR, so
// that the CPU's runtime lays tiles out exactly as a GPU does.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_TLX_TILELAYOUT_H
#define GRAFT_TLX_TILELAYOUT_H

#include <algorithm>
#include <cstdint>

namespace graft::tlx {

/// What one program may have on a Hopper GPU.
constexpr int64_t kSharedMemoryBytes = 232448;
constexpr int64_t kBarrierBytes = 8;
constexpr int64_t kWarpThreads = 32;
/// The most that one TMA instruction copies along an axis.
constexpr int64_t kMaxBoxExtent = 256;

/// A matrix whose extents are powers of two. It is cut into strips of columns,
/// which lie one after another, and each strip is row-major.
struct TileLayout {
  int64_t rows;
  int64_t columns;
  int64_t elementBytes;

  int64_t getBytes() const { return rows * columns * elementBytes; }

  /// 32, 64 or 128, or 0 if the tile is too small to be swizzled. Triton
  /// chooses the same for a descriptor of this block.
  int64_t getSwizzleBytes() const {
    int64_t rowBytes = columns * elementBytes;
    return rows < 8 || rowBytes < 32 ? 0 : std::min<int64_t>(rowBytes, 128);
  }

  int64_t getStripColumns() const {
    int64_t bytes = getSwizzleBytes();
    return bytes ? bytes / elementBytes : columns;
  }

  /// An element's distance from the tile's start, before swizzling. The offset
  /// within an aligned slice adds to that of the slice's first element.
  int64_t getOffset(int64_t row, int64_t column) const {
    int64_t width = getStripColumns();
    return ((column / width * rows + row) * width + column % width) *
           elementBytes;
  }

  /// Where the byte at `address` really is. Runs of 16 bytes stay together. A
  /// tile starts at a multiple of eight times `getSwizzleBytes`.
  int64_t swizzle(int64_t address) const {
    int64_t bytes = getSwizzleBytes();
    return bytes ? address ^ (address >> 3 & (bytes - 16)) : address;
  }
};

} // namespace graft::tlx

#endif // GRAFT_TLX_TILELAYOUT_H
