//===- Multiplying.h - Products in vector registers -----------------------===//
//
// x86's VNNI multiplies unsigned bytes by signed ones. Its `kBias` adds 128 to
// each byte on the right, and each row's sums start at minus what that adds to
// them. Sums wrap, so this is exact.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_MULTIPLYING_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_MULTIPLYING_H

#include "Packing.h"

namespace graft::cpu {

template <typename Isa, Element Word>
class Multiplier : Vectors<Isa> {
  using V = Vectors<Isa>;
  using Words = typename Isa::Words;
  using Four = uint32_t __attribute__((vector_size(4 * kWordBytes)));
  static constexpr int kLanes = Isa::kLanes;
  static constexpr uint32_t kBias = Word == Element::I8 ? Isa::kBias : 0;
  /// So many words are multiplied between two steps of a Lookahead.
  static constexpr int64_t kStepWords = 32;

public:
  /// The rows of `multiplyFewRows` that fit the registers, with four columns.
  static constexpr int kFewRows = Isa::kRows * Isa::kVectors / 4;

  static void multiply(const Chunk &chunk) {
    const Totals &totals = chunk.totals;
    int64_t vectors = divideUp(totals.columns, kLanes);
    int64_t steps =
        divideUp(vectors, Isa::kVectors) * divideUp(chunk.words, kStepWords);
    Lookahead later =
        chunk.fetchLater(steps * divideUp(totals.rows, Isa::kRows));
    // A tile of few sums would wait for them, so all are about as large.
    for (int64_t row = 0, high = 0; row < totals.rows; row += high) {
      high = takeShare<Isa::kRows>(totals.rows - row);
      uint32_t starts[Isa::kRows];
      for (int64_t r = 0; kBias && r < high; ++r)
        starts[r] = findStart(chunk.left.at(row + r, 0), chunk.words);
      Region rows = chunk.getRowsFrom(row + high, high);
      Lookahead nextRows(&rows, &rows + 1, steps);
      for (int64_t vector = 0, wide = 0; vector < vectors; vector += wide) {
        wide = takeShare<Isa::kVectors>(vectors - vector);
        chooseTile(high, wide)(chunk, row, vector, starts, nextRows, later);
      }
    }
  }

  template <Element Source = Word>
  static void multiplyFewRows(const Panel &left, const Matrix &right,
                              int64_t words, const Totals &totals) {
    if constexpr (Source == Element::F32) {
      if (right.element == Element::F16)
        return multiplyFewRows<Element::F16>(left, right, words, totals);
      if (right.element == Element::BF16)
        return multiplyFewRows<Element::BF16>(left, right, words, totals);
    }
    uint32_t starts[kMaxLanes] = {};
    for (int64_t row = 0; kBias && row < totals.rows; ++row)
      starts[row] = findStart(left.at(row, 0), words);
    for (int64_t column = 0; column < totals.columns; column += 4) {
      for (int64_t row = 0, high = 0; row < totals.rows; row += high) {
        high = takeShare<kFewRows>(totals.rows - row);
        Totals tile = totals;
        tile.base = totals.at(row, 0);
        chooseLines<Source>(high)(
            {left.at(row, 0), left.lineStride, left.vectorStride}, right,
            column, words, starts + row, tile);
      }
    }
  }

private:
  template <int64_t Most>
  static GRAFT_INLINE int64_t takeShare(int64_t left) {
    return left >= 2 * Most ? Most : left > Most ? (left + 1) / 2 : left;
  }

  static GRAFT_INLINE Words multiplyAdd(Words sums, Words left, Words right) {
    return Isa::template multiplyAdd<Word>(sums, left, right);
  }

  /// The total of the lanes of each of four vectors.
  static GRAFT_INLINE Four addLanes(Words a, Words b, Words c, Words d) {
    V::template exchange<1>(a, b);
    V::template exchange<1>(c, d);
    a = V::template add<Word>(a, b);
    c = V::template add<Word>(c, d);
    V::template exchange<2>(a, c);
    a = V::template add<Word>(a, c);
    Four total = {a[0], a[1], a[2], a[3]};
    GRAFT_UNROLL
    for (int i = 4; i < kLanes; i += 4)
      total = V::template add<Word>(total,
                                    Four{a[i], a[i + 1], a[i + 2], a[i + 3]});
    return total;
  }

  static uint32_t findStart(const char *row, int64_t words) {
    Words excess = {};
    for (int64_t word = 0; word < words; word += kLanes)
      excess +=
          multiplyAdd(Words{}, V::template load<Words>(row + word * kWordBytes),
                      Words{} + kBias);
    return -addLanes(excess, excess, excess, excess)[0];
  }

  template <int Rows, int Count>
  static void multiplyTile(const Chunk &chunk, int64_t row, int64_t vector,
                           const uint32_t *starts, Lookahead &nextRows,
                           Lookahead &later) {
    const Panel left = chunk.left, right = chunk.right;
    Totals totals = chunk.totals;
    totals.base = totals.at(row, vector * kLanes);
    Words sums[Rows][Count];
    GRAFT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      GRAFT_UNROLL
      for (int v = 0; v < Count; ++v) {
        sums[r][v] = Words{} + (kBias ? starts[r] : 0);
        __builtin_prefetch(totals.at(r, int64_t{v} * kLanes), 1);
      }
    }
    const char *lefts = left.at(row, 0);
    const char *rights = right.at(0, vector);
    for (int64_t words = chunk.words; words > 0; words -= kStepWords) {
      nextRows.step();
      later.step();
      const char *end =
          lefts + std::min(words, int64_t{kStepWords}) * kWordBytes;
      do {
        Words line[Count];
        GRAFT_UNROLL
        for (int v = 0; v < Count; ++v)
          line[v] = V::template load<Words>(rights + v * right.vectorStride);
        GRAFT_UNROLL
        for (int r = 0; r < Rows; ++r) {
          Words factor =
              Words{} + V::template load<uint32_t>(lefts + r * left.lineStride);
          GRAFT_UNROLL
          for (int v = 0; v < Count; ++v)
            sums[r][v] = multiplyAdd(sums[r][v], factor, line[v]);
        }
        lefts += kWordBytes;
        rights += right.lineStride;
      } while (lefts != end);
    }
    GRAFT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      GRAFT_UNROLL
      for (int v = 0; v < Count; ++v)
        deposit(totals.at(r, int64_t{v} * kLanes), sums[r][v], totals.isFresh);
    }
  }

  template <typename T>
  static GRAFT_INLINE void deposit(char *total, T sums, bool isFresh) {
    V::store(total,
             isFresh ? sums
                     : V::template add<Word>(V::template load<T>(total), sums));
  }

  template <int Rows = Isa::kRows, int Count = Isa::kVectors>
  static GRAFT_INLINE auto chooseTile(int64_t rows, int64_t count) {
    if constexpr (Rows > 1)
      if (rows < Rows)
        return chooseTile<Rows - 1, Count>(rows, count);
    if constexpr (Count > 1)
      if (count < Count)
        return chooseTile<Rows, Count - 1>(rows, count);
    return &multiplyTile<Rows, Count>;
  }

  template <Element Source, int Rows, bool IsWhole>
  static GRAFT_INLINE void addVector(Words (&sums)[Rows][4], const Panel &left,
                                     const char *const (&lines)[4],
                                     int64_t vector, int64_t depth,
                                     int64_t ahead) {
    int64_t first = vector * kLanes * perWord(Word);
    Words rights[4];
    GRAFT_UNROLL
    for (int c = 0; c < 4; ++c) {
      const char *address = lines[c] + first * bytesOf(Source);
      __builtin_prefetch(address + ahead, 0, 2);
      rights[c] =
          V::template loadAs<Source, Word, IsWhole>(address, depth - first) ^
          kBias;
    }
    GRAFT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      Words factor = V::template load<Words>(left.base + r * left.lineStride +
                                             vector * int64_t{sizeof(Words)});
      GRAFT_UNROLL
      for (int c = 0; c < 4; ++c)
        sums[r][c] = multiplyAdd(sums[r][c], factor, rights[c]);
    }
  }

  /// Each lane sums a part of the depth, for one row and one of four columns.
  template <Element Source, int Rows>
  static void multiplyLines(const Panel &left, const Matrix &right,
                            int64_t column, int64_t words,
                            const uint32_t *starts, const Totals &totals) {
    const char *lines[4];
    for (int c = 0; c < 4; ++c)
      lines[c] = right.getLine(std::min(column + c, right.breadth - 1));
    // To the next four lines.
    const int64_t ahead = right.table ? 0 : 4 * right.stride;
    Words sums[Rows][4] = {};
    int64_t vector = 0;
    for (int64_t end = right.depth / (kLanes * perWord(Word)); vector < end;
         ++vector)
      addVector<Source, Rows, true>(sums, left, lines, vector, 0, ahead);
    for (; vector * kLanes < words; ++vector)
      addVector<Source, Rows, false>(sums, left, lines, vector, right.depth,
                                     ahead);
    GRAFT_UNROLL
    for (int r = 0; r < Rows; ++r)
      deposit(totals.at(r, column),
              addLanes(sums[r][0], sums[r][1], sums[r][2], sums[r][3]) +
                  starts[r],
              totals.isFresh);
  }

  template <Element Source, int Rows = kFewRows>
  static GRAFT_INLINE auto chooseLines(int64_t rows) {
    if constexpr (Rows > 1)
      if (rows < Rows)
        return chooseLines<Source, Rows - 1>(rows);
    return &multiplyLines<Source, Rows>;
  }
};

template <typename Isa, Element Word>
inline Engine kVectorEngine = {
    Isa::kLanes,
    /*rowGrain=*/1,
    /*fewRows=*/12,
    Word == Element::I8 ? Isa::kBias : 0,
    pack<Isa, Word>,
    Multiplier<Isa, Word>::multiply,
    Multiplier<Isa, Word>::template multiplyFewRows<>,
    /*release=*/nullptr};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_MULTIPLYING_H
