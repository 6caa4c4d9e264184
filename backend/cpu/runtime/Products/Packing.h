//===- Packing.h - From a matrix in memory to a panel ---------------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_PACKING_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_PACKING_H

#include "Vectors.h"

namespace graft::cpu {

/// Reads a matrix as lines of vectors of words, in the direction that it has in
/// memory. Across its depth, a line of words takes several lines of elements.
template <typename Isa, Element Source, Element Word, bool IsAlongDepth>
class Packer : Vectors<Isa> {
  using V = Vectors<Isa>;
  using Words = typename Isa::Words;
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int64_t kGroup = IsAlongDepth ? 1 : perWord(Word);
  static constexpr int64_t kPerVector = kLanes * perWord(Word) / kGroup;
  /// The processor does not foresee the jump to another line.
  static constexpr int64_t kLinesAhead = 16;

public:
  Packer(const Matrix &from, uint32_t bias, const Panel &to)
      : from(from), lines(from.countLines()), length(from.getLength()),
        bias(bias), to(to) {}

  void copy(int64_t lineCount, int64_t vectors) const {
    for (int64_t line = 0; line < lineCount; ++line) {
      Start starts[kGroup];
      find(line, starts);
      int64_t vector = 0;
      for (int64_t end = countWhole(line + 1, vectors); vector < end; ++vector)
        V::store(to.at(line, vector), read<true>(starts, vector));
      for (; vector < vectors; ++vector)
        V::store(to.at(line, vector), read<false>(starts, vector));
    }
  }

  void transpose(int64_t lineCount, int64_t vectors) const {
    for (int64_t line = 0; line < lineCount; line += kLanes) {
      Start starts[kLanes * kGroup];
      find(line, starts);
      int64_t vector = 0;
      for (int64_t end = countWhole(line + kLanes, vectors); vector < end;
           ++vector)
        transposeSquare<true>(starts, line, vector);
      for (; vector < vectors; ++vector)
        transposeSquare<false>(starts, line, vector);
    }
  }

private:
  /// A line of elements, null if it is past the last, and one to prefetch.
  struct Start {
    const char *own, *later;
  };

  template <int64_t Count>
  GRAFT_INLINE void find(int64_t line, Start (&starts)[Count]) const {
    for (int64_t i = 0; i < Count; ++i) {
      int64_t number = line * kGroup + i, later = number + kLinesAhead;
      starts[i] =
          number < lines
              ? Start{from.getLine(number),
                      from.getLine(from.table && later >= lines ? number
                                                                : later)}
              : Start{};
    }
  }

  /// How many of `vectors` need no padding in any line before `end`.
  GRAFT_INLINE int64_t countWhole(int64_t end, int64_t vectors) const {
    return end * kGroup > lines ? 0 : std::min(vectors, length / kPerVector);
  }

  template <bool IsWhole>
  GRAFT_INLINE Words read(const Start *starts, int64_t vector) const {
    Words words = {};
    int64_t offset = vector * kPerVector * bytesOf(Source);
    GRAFT_UNROLL
    for (int64_t i = 0; i < kGroup; ++i) {
      const char *address = starts[i].own + offset;
      int64_t count = starts[i].own ? length - vector * kPerVector : 0;
      if (IsWhole)
        __builtin_prefetch(starts[i].later + offset, 0, 2);
      if constexpr (kGroup == 1)
        words = V::template loadAs<Source, Word, IsWhole>(address, count);
      else
        words |= V::template loadSpread<Source, IsWhole>(address, count)
                 << (i * 32 / kGroup);
    }
    return Word == Element::I8 ? words ^ bias : words;
  }

  template <bool IsWhole>
  GRAFT_INLINE void transposeSquare(const Start *starts, int64_t line,
                                    int64_t vector) const {
    Words square[kLanes];
    if constexpr (IsWhole) {
      GRAFT_UNROLL
      for (int i = 0; i < kLanes; ++i)
        square[i] = read<true>(starts + i * kGroup, vector);
    } else {
      for (int i = 0; i < kLanes; ++i)
        square[i] = read<false>(starts + i * kGroup, vector);
    }
    V::transpose(square);
    GRAFT_UNROLL
    for (int i = 0; i < kLanes; ++i)
      V::store(to.at(vector * kLanes + i, line / kLanes), square[i]);
  }

  const Matrix from;
  /// These two count elements.
  const int64_t lines, length;
  const uint32_t bias;
  const Panel to;
};

template <typename Isa, Element Source, Element Word, bool IsAlongDepth>
void packLines(const Matrix &from, Side side, int64_t breadth, int64_t words,
               uint32_t bias, const Panel &to) {
  const Packer<Isa, Source, Word, IsAlongDepth> packer(from, bias, to);
  int64_t lines = IsAlongDepth ? breadth : words;
  int64_t vectors = divideUp(IsAlongDepth ? words : breadth, Isa::kLanes);
  if (IsAlongDepth == (side == kLeft))
    packer.copy(lines, vectors);
  else
    packer.transpose(lines, vectors);
}

template <typename Isa, Element Word, Element Source = Word>
void pack(const Matrix &from, Side side, int64_t breadth, int64_t words,
          uint32_t bias, const Panel &to) {
  if constexpr (Source == Element::F32) {
    if (from.element == Element::F16)
      return pack<Isa, Word, Element::F16>(from, side, breadth, words, bias,
                                           to);
    if (from.element == Element::BF16)
      return pack<Isa, Word, Element::BF16>(from, side, breadth, words, bias,
                                            to);
  }
  if (from.isAlongDepth)
    packLines<Isa, Source, Word, true>(from, side, breadth, words, bias, to);
  else
    packLines<Isa, Source, Word, false>(from, side, breadth, words, bias, to);
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_PACKING_H
