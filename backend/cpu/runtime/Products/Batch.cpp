//===- Batch.cpp - Pairs of blocks that are multiplied in one go ----------===//

#include "Batch.h"
#include "../Launch.h"
#include "Workshop.h"

#include <cstring>

using namespace graft::cpu;

/// The depth for which the operands suit the caches.
constexpr int64_t kChunkWords = 512;
constexpr int64_t kThinPanelBytes = int64_t{16} * 1024;
/// Adding up the lanes for a row takes as long as multiplying so many words.
constexpr int64_t kWordsPerFewRow = 8;
/// For so few rows, each word of the right factor is read only once.
constexpr int64_t kRowsInOnePass = 6;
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
  Side layout = getStagedLayout(side);
  Panel panel = lay(layout, operands[side].staged, stagedLineBytes(type));
  panel.base += first * (layout == kLeft ? kWordBytes : panel.lineStride);
  return panel;
}

/// Says where `words` of the factor `origin` are, from the word `first` on.
Batch::Part Batch::findPart(Side origin, Side side, int64_t first,
                            int64_t words, bool isWorthKeeping,
                            int64_t move) const {
  int64_t group = perWord(type.word);
  Matrix matrix = operands[origin].slice(first * group, words * group);
  matrix.base += move;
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
  char *base = const_cast<char *>(matrix.base);
  if (side == kLeft && matrix.isAlongDepth)
    part.ready = lay(kLeft, base, matrix.stride);
  bool isDense =
      (reinterpret_cast<int64_t>(base) | matrix.stride) % kCacheLine == 0 &&
      matrix.stride <= (type.width + kMaxLanes) * kWordBytes;
  if (side == kRight && !matrix.isAlongDepth && group == 1 &&
      (isDense || totals.rows <= kRowsInOnePass))
    part.ready = {base, matrix.stride, engine.lanes * kWordBytes};
  return part;
}

int64_t Batch::countBytes(const PanelCache::Key &key) const {
  return roundUp(key.breadth, engine.lanes) * getLineBytes(key);
}

Panel Batch::getPanel(const Part &part) {
  const auto &[key, side, isKept, ready] = part;
  if (ready.base)
    return ready;
  int64_t bytes = countBytes(key);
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

/// Has the unit fetch what `part` needs while it multiplies `chunk`.
void Batch::foresee(const Part &part, Chunk &chunk) {
  const auto &[key, side, isKept, ready] = part;
  PanelCache &cache = worker.workshop->caches[side];
  const char *kept = isKept && !ready.base ? cache.peek(key) : nullptr;
  Region *later = &chunk.later[side == kLeft ? 0 : 2];
  if (side == kLeft && (ready.base || kept)) {
    chunk.nextLeft = kept ? kept : ready.base;
  } else if (kept) {
    later[0] = cache.findFar(kept, countBytes(key));
  } else if (!key.matrix.table && !operands[key.origin].staged) {
    later[0] = {key.matrix.base, key.matrix.stride, key.matrix.countLines(),
                key.matrix.getLineBytes()};
    if (isKept && !ready.base)
      later[1] = cache.findFar(cache.foresee(countBytes(key)), countBytes(key));
  }
}

int64_t Batch::chooseChunk(int64_t words, bool isThin,
                           const Operand &right) const {
  int64_t chunk = kChunkWords;
  if (isThin)
    chunk = std::max(kThinPanelBytes / kWordBytes / type.width,
                     right.isAlongDepth ? kMinFlippedWords : kMaxLanes);
  // A short last chunk would cost as much loading and storing of sums.
  int64_t chunks = std::max<int64_t>((words + chunk / 2) / chunk, 1);
  return roundUp(divideUp(words, chunks), kMaxLanes);
}

/// `left` is the factor that the unit takes as its left one.
void Batch::multiplyInChunks(Side left, Totals into, const Sequel *sequel) {
  const Side origins[] = {left, left == kLeft ? kRight : kLeft};
  int64_t words = countWords(depth);
  bool isThin = into.rows <= kThinRows && words >= kMinFlippedWords;
  // The left factor is read in place only in whole vectors. So what is left
  // over is a chunk of its own, which alone is packed.
  int64_t whole = depth / perWord(type.word) / engine.lanes * engine.lanes;
  if (whole < kMinFlippedWords ||
      !findPart(left, kLeft, 0, whole, false).ready.base ||
      operands[left].staged)
    whole = words;
  int64_t chunk = chooseChunk(whole, isThin, operands[origins[kRight]]);
  auto findEnd = [&](int64_t first) {
    return first < whole ? std::min(first + chunk, whole) : words;
  };
  auto find = [&](Side side, int64_t first, int64_t move = 0) {
    return findPart(origins[side], side, first, findEnd(first) - first,
                    side == kLeft ? left == kLeft : !isThin, move);
  };
  for (int64_t first = 0; first < words; first = findEnd(first)) {
    int64_t end = findEnd(first);
    Chunk work{getPanel(find(kLeft, first)), getPanel(find(kRight, first)),
               end - first, into, /*fetchesRows=*/left == kLeft};
    for (Side side : {kLeft, kRight}) {
      if (end < whole)
        foresee(find(side, end), work);
      else if (end == whole && sequel)
        foresee(find(side, 0, sequel->moves[origins[side]]), work);
    }
    if (end == whole && sequel)
      work.later[4] = sequel->store;
    engine.multiply(work);
    into.isFresh = false;
  }
}

/// Takes the right factor, which is the large one, as the left of the
/// transposed product. There it needs no packing.
void Batch::multiplyFlipped() {
  alignas(kCacheLine) uint32_t flipped[kMaxFlippedColumns][kMaxFlippedRows];
  multiplyInChunks(kRight,
                   {reinterpret_cast<char *>(flipped), sizeof flipped[0],
                    totals.columns, totals.rows,
                    /*isFresh=*/true},
                   /*sequel=*/nullptr);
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

void Batch::multiply(const Sequel *sequel) {
  const Operand &right = operands[kRight];
  int64_t words = countWords(depth);
  bool canReadRight =
      !right.staged && right.isAlongDepth && right.breadth == totals.columns;
  auto multiplyLines = [&](const Matrix &lines) {
    engine.multiplyFewRows(getPanel(findPart(kLeft, kLeft, 0, words, true)),
                           lines, words, totals);
  };
  if (right.staged && getStagedLayout(kRight) == kLeft)
    multiplyLines({{right.staged, stagedLineBytes(type), nullptr,
                    totals.columns, depth, Lifetime::Call},
                   type.word,
                   true});
  else if (canReadRight && totals.rows <= engine.fewRows &&
           totals.rows * kWordsPerFewRow <= words)
    multiplyLines(right);
  else if (canReadRight && engine.hasTiles() && !operands[kLeft].staged &&
           totals.rows <= kMaxFlippedRows && totals.rows < totals.columns &&
           totals.columns <= kMaxFlippedColumns && words >= kMinFlippedWords)
    multiplyFlipped();
  else
    multiplyInChunks(kLeft, totals, sequel);
  totals.isFresh = false;
}
