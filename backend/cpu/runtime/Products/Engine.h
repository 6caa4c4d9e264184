//===- Engine.h - What one unit does for one kind of word -----------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_ENGINE_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_ENGINE_H

#include "ProductABI.h"

#include <algorithm>
#include <iterator>

namespace graft::cpu {

constexpr int64_t kCacheLine = 64;

constexpr int64_t divideUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
/// `grain` is a power of two.
constexpr int64_t roundUp(int64_t value, int64_t grain) {
  return (value + grain - 1) & -grain;
}

/// A Factor with its type.
struct Matrix : Factor {
  Element element;
  bool isAlongDepth;

  /// It is never written, so it takes no memory.
  static inline char zeros[kMaxTabledLength * kWordBytes];

  int64_t countLines() const { return isAlongDepth ? breadth : depth; }
  int64_t getLength() const { return isAlongDepth ? depth : breadth; }
  int64_t getLineBytes() const { return getLength() * bytesOf(element); }

  /// The part from the depth `first` on, at most `count` deep.
  Matrix slice(int64_t first, int64_t count) const {
    Matrix part = *this;
    if (isAlongDepth)
      part.base += first * bytesOf(element);
    else if (table)
      part.table += first;
    else
      part.base += first * stride;
    part.depth = std::clamp<int64_t>(depth - first, 0, count);
    return part;
  }

  const char *getLine(int64_t number) const {
    if (!table)
      return base + number * stride;
    return table[number] ? base + table[number] : zeros;
  }
};

/// A factor in the form that a unit reads, as lines of vectors of words. On the
/// left a line is a row. On the right it is one word of depth in each column.
struct Panel {
  char *base;
  int64_t lineStride;
  int64_t vectorStride;

  char *at(int64_t line, int64_t vector) const {
    return base + line * lineStride + vector * vectorStride;
  }
};

/// The part of a block of sums that is needed.
struct Totals {
  char *base;
  int64_t stride;
  int64_t rows;
  int64_t columns;
  /// Whether to replace them, and not add to them.
  bool isFresh;

  char *at(int64_t row, int64_t column) const {
    return base + row * stride + column * kWordBytes;
  }
};

/// Lines of memory, each of which has `bytes`.
struct Region {
  const char *base = nullptr;
  int64_t stride = 0, lines = 0, bytes = 0;
};

/// Fetches memory that is needed next, a little at a time while a unit
/// multiplies. The processor's own prefetcher only runs just ahead of a load.
class Lookahead {
public:
  /// The regions must outlast it, and are fetched in so many calls of `step`.
  Lookahead(const Region *first, const Region *end, int64_t steps)
      : next(first), end(end) {
    for (; first != end; ++first)
      perStep += first->lines * divideUp(getSpan(*first), kCacheLine);
    perStep = perStep ? divideUp(perStep, steps) : 0;
  }

  void step() {
    for (int64_t i = 0; i < perStep; ++i) {
      if (offset >= present.bytes && !advance())
        return;
      __builtin_prefetch(present.base + offset, 0, 2);
      offset += kCacheLine;
    }
  }

private:
  /// Counted from the start of a cache line.
  static int64_t getSpan(const Region &region) {
    return region.bytes + reinterpret_cast<int64_t>(region.base) % kCacheLine;
  }

  bool advance() {
    offset = 0;
    present.base += present.stride;
    for (--present.lines; present.lines <= 0; ++next) {
      if (next == end) {
        perStep = 0;
        return false;
      }
      present = {next->base, next->stride, next->lines, getSpan(*next)};
    }
    return true;
  }

  const Region *next, *end;
  Region present;
  int64_t offset = 0, perStep = 0;
};

/// One call's work: `totals += left * right`.
struct Chunk {
  Panel left, right;
  int64_t words;
  Totals totals;
  /// Whether the left panel's rows are worth fetching ahead.
  bool fetchesRows = true;
  /// Where the next chunk's left panel is likely to be, with the same strides.
  /// It is null if that has yet to be packed.
  const char *nextLeft = nullptr;
  /// What else is needed after this chunk: for each Side, what is read and
  /// where that is packed, and then where the sums are stored.
  Region later[5] = {};

  /// The `count` rows of the left panel that are needed after those before
  /// `row`.
  Region getRowsFrom(int64_t row, int64_t count) const {
    const char *first = row < totals.rows ? left.at(row, 0) : nextLeft;
    return {first, left.lineStride, first && fetchesRows ? count : 0,
            words * kWordBytes};
  }
  Lookahead fetchLater(int64_t steps) const {
    return {std::begin(later), std::end(later), steps};
  }
};

struct Engine {
  bool hasTiles() const { return rowGrain > 1; }
  uint32_t getBias(Side side) const { return side == kRight ? bias : 0; }

  /// The words in a vector.
  int64_t lanes;
  /// `multiply` covers a multiple of so many rows, and of `lanes` columns.
  int64_t rowGrain;
  /// Up to this many rows, `multiplyFewRows` is the quicker.
  int64_t fewRows;
  /// What `multiply` needs each word on the right to be xor-ed with.
  uint32_t bias;

  /// Fills `breadth` and `words` of a panel. It goes on with zeros to the end
  /// of each vector, and may do so up to a multiple of `lanes` lines.
  void (*pack)(const Matrix &from, Side side, int64_t breadth, int64_t words,
               uint32_t bias, const Panel &to);
  void (*multiply)(const Chunk &chunk);
  /// Reads `right` where it is. That must be along its depth, and have all the
  /// columns.
  void (*multiplyFewRows)(const Panel &left, const Matrix &right, int64_t words,
                          const Totals &totals);
  /// Called when a thread leaves a launch. It may be null.
  void (*release)();
};

/// Each architecture defines its own. The processor must have the instructions.
const Engine &getAvx2Engine(Element word);
const Engine &getAvx512Engine(Element word);
const Engine &getNeonEngine(Element word);
/// Null if the system does not let this process use AMX.
const Engine *findAmxEngine(Element word);

} // namespace graft::cpu

// The functions between these two may use the instructions that `features`
// names. Include the standard library before them, so that its own do not.
#define GRAFT_PRAGMA(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define GRAFT_BEGIN_FEATURES(features)                                         \
  GRAFT_PRAGMA(clang attribute push(__attribute__((target(features))),         \
                                    apply_to = function))
#define GRAFT_END_FEATURES GRAFT_PRAGMA(clang attribute pop)
#else
#define GRAFT_BEGIN_FEATURES(features)                                         \
  GRAFT_PRAGMA(GCC push_options) GRAFT_PRAGMA(GCC target(features))
#define GRAFT_END_FEATURES GRAFT_PRAGMA(GCC pop_options)
#endif

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_ENGINE_H
