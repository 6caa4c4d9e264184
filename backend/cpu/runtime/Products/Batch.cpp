//===- Batch.cpp - Pairs of blocks that are multiplied in one go ----------===//

#include "Batch.h"
#include "../Launch.h"
#include "Workshop.h"

#include <cstring>

using namespace graft::cpu;

constexpr int64_t kThinPanelBytes = int64_t{16} * 1024;
/// Adding up the lanes for a row takes as long as multiplying so many words.
constexpr int64_t kWordsPerFewRow = 8;
/// The limits of a product that is computed as its own transpose.
constexpr int64_t kMaxFlippedRows = 32, kMaxFlippedColumns = 256;
constexpr int64_t kMinFlippedWords = 128;

/// An odd number of cache lines spreads a panel's lines over the cache's sets.
static int64_t getLineBytes(const PanelCache::Key &key) {
  return roundUp(key.words * kWordBytes, kCacheLine) | kCacheLine;
}

void Batch::clear() {
  for (int64_t row = 0; row < type.height; ++row)
    std::memset(totals.at(row, 0), 0, type.width * kWordBytes);
  totals.isFresh = false;
}

Panel Batch::lay(Side side, char *memory, int64_t lineBytes) const {
  int64_t vectorBytes = engine.lanes * kWordBytes;
  return side == kLeft ? Panel{memory, lineBytes, vectorBytes}
                       : Panel{memory, vectorBytes, lineBytes * engine.lanes};
}

Panel Batch::getStaged(Side side, int64_t first) const {
  Panel panel = lay(side, operands[side].staged, stagedLineBytes(type));
  panel.base += first * (side == kLeft ? kWordBytes : panel.lineStride);
  return panel;
}

/// Says where `words` of the factor `origin` are, from the word `first` on.
Batch::Part Batch::findPart(Side origin, Side side, int64_t first,
                            int64_t words, bool isWorthKeeping) const {
  int64_t group = perWord(type.word);
  Matrix matrix = operands[origin].slice(first * group, words * group);
  int64_t breadth = getBreadth(origin, side);
  words = roundUp(words, engine.lanes);
  Part part{{matrix, &type, origin, int32_t(breadth), int32_t(words)}, side};
  if (operands[origin].staged) {
    part.ready = getStaged(origin, first);
    return part;
  }
  part.isKept = isWorthKeeping && matrix.lifetime == Lifetime::Launch;
  if (matrix.table || matrix.element != type.word || matrix.breadth < breadth ||
      matrix.depth < words * group)
    return part;
  // A tile whose rows straddle cache lines takes twice as long to load.
  char *base = const_cast<char *>(matrix.base);
  bool isAligned =
      (reinterpret_cast<int64_t>(base) | matrix.stride) % kCacheLine == 0;
  if (side == kLeft && matrix.isAlongDepth &&
      (isAligned || !engine.hasTiles() || !isWorthKeeping))
    part.ready = lay(kLeft, base, matrix.stride);
  if (side == kRight && !matrix.isAlongDepth && group == 1 && isAligned &&
      matrix.stride <= (type.width + kMaxLanes) * kWordBytes)
    part.ready = {base, matrix.stride, engine.lanes * kWordBytes};
  return part;
}

Panel Batch::getPanel(const Part &part) {
  const auto &[key, side, isKept, ready] = part;
  if (ready.base)
    return ready;
  int64_t bytes = roundUp(key.breadth, engine.lanes) * getLineBytes(key);
  PanelCache &cache = worker.workshop->caches[side];
  PanelCache::Place place = isKept
                                ? cache.find(key, bytes)
                                : PanelCache::Place{cache.borrow(bytes), false};
  if (!place.memory)
    worker.abandon({"memory"});
  Panel panel = lay(side, place.memory, getLineBytes(key));
  if (!place.isFilled)
    engine.pack(key.matrix, side, key.breadth, key.words, engine.getBias(side),
                panel);
  return panel;
}

/// The panel of `part` if it has one, and otherwise what it is packed from.
Lookahead Batch::foresee(const Part &part) {
  PanelCache &cache = worker.workshop->caches[part.side];
  if (const char *kept = part.isKept ? cache.peek(part.key) : nullptr)
    return {kept, 0, 1, part.key.breadth * getLineBytes(part.key)};
  const Matrix &matrix = part.key.matrix;
  return {matrix.base, matrix.stride, matrix.table ? 0 : matrix.countLines(),
          matrix.getLineBytes()};
}

/// `left` is the factor that the unit takes as its left one.
void Batch::multiplyInChunks(Side left, Totals into) {
  Side right = left == kLeft ? kRight : kLeft;
  int64_t words = countWords(depth);
  int64_t chunk = engine.chunkWords;
  bool isThin = into.rows <= kThinRows && words >= kMinFlippedWords;
  if (isThin)
    chunk =
        std::max(kThinPanelBytes / kWordBytes / type.width,
                 operands[right].isAlongDepth ? kMinFlippedWords : kMaxLanes);
  // A short last chunk would cost as much loading and storing of sums.
  int64_t chunks = std::max<int64_t>((words + chunk / 2) / chunk, 1);
  chunk = roundUp(divideUp(words, chunks), kMaxLanes);
  auto find = [&](Side side, int64_t first) {
    return findPart(side == kLeft ? left : right, side, first,
                    std::min(chunk, words - first),
                    side == kLeft ? left == kLeft : !isThin);
  };
  for (int64_t first = 0; first < words; first += chunk) {
    Chunk work{getPanel(find(kLeft, first)), getPanel(find(kRight, first)),
               std::min(chunk, words - first), into};
    // After the last chunk, the next program is likely to take the next rows.
    int64_t next = first + chunk < words ? first + chunk : 0;
    work.nextLeft = next ? work.left.base + chunk * kWordBytes
                         : work.left.at(into.rows, 0) - first * kWordBytes;
    if (words > chunk && !operands[right].staged)
      work.nextRight = foresee(find(kRight, next));
    engine.multiply(work);
    into.isFresh = false;
  }
}

/// Takes the right factor, which is the large one, as the left of the
/// transposed product. There it needs no packing.
void Batch::multiplyFlipped() {
  alignas(kCacheLine) uint32_t flipped[kMaxFlippedColumns][kMaxFlippedRows];
  multiplyInChunks(kRight, {reinterpret_cast<char *>(flipped),
                            sizeof flipped[0], totals.columns, totals.rows,
                            /*isFresh=*/true});
  if (totals.isFresh)
    clear();
  auto addAs = [&](auto sum) {
    for (int64_t row = 0; row < totals.rows; ++row) {
      for (int64_t column = 0; column < totals.columns; ++column) {
        decltype(sum) more;
        std::memcpy(&sum, totals.at(row, column), sizeof sum);
        std::memcpy(&more, &flipped[column][row], sizeof sum);
        sum += more;
        std::memcpy(totals.at(row, column), &sum, sizeof sum);
      }
    }
  };
  if (type.word == Element::I8)
    addAs(uint32_t{});
  else
    addAs(float{});
}

void Batch::multiply() {
  const Operand &right = operands[kRight];
  int64_t words = countWords(depth);
  bool canReadRight =
      !right.staged && right.isAlongDepth && right.breadth == totals.columns;
  if (canReadRight && totals.rows <= engine.fewRows &&
      totals.rows * kWordsPerFewRow <= words)
    engine.multiplyFewRows(getPanel(findPart(kLeft, kLeft, 0, words, true)),
                           right, words, totals);
  else if (canReadRight && engine.hasTiles() && !operands[kLeft].staged &&
           totals.rows <= kMaxFlippedRows && totals.rows < totals.columns &&
           totals.columns <= kMaxFlippedColumns && words >= kMinFlippedWords)
    multiplyFlipped();
  else
    multiplyInChunks(kLeft, totals);
  totals.isFresh = false;
}
