//===- Vectors.h - Vectors of words, for any instruction set --------------===//
//
// The templates here, in Packing.h and in Multiplying.h take an `Isa`, with
//
//   kLanes                        the words in a vector
//   kRows, kVectors               the tile of sums that fits the registers
//   kBias                         see Multiplying.h
//   Words, Floats, Halves, Bytes  vectors of kLanes elements
//   loadStart(address, bytes)     Words from fewer bytes than they have
//   widenF16(halves)              to Floats
//   multiplyAdd<Word>(sums, left, right)
//
// Include them after GRAFT_BEGIN_FEATURES.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_PRODUCTS_VECTORS_H
#define GRAFT_CPU_RUNTIME_PRODUCTS_VECTORS_H

#include "Engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#define GRAFT_INLINE inline __attribute__((always_inline))
#define GRAFT_UNROLL _Pragma("GCC unroll 32")

namespace graft::cpu {

template <typename Isa>
struct Vectors {
  using Words = typename Isa::Words;
  using Floats = typename Isa::Floats;
  static constexpr int kLanes = Isa::kLanes;

  template <typename T>
  static GRAFT_INLINE T load(const char *address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
  }

  template <typename T>
  static GRAFT_INLINE void store(char *address, T value) {
    std::memcpy(address, &value, sizeof value);
  }

  /// Unless `IsWhole`, this reads at most `bytes`, and the rest is zero.
  template <typename T, bool IsWhole>
  static GRAFT_INLINE T loadUpTo(const char *address, int64_t bytes) {
    if (IsWhole || bytes >= int64_t{sizeof(T)})
      return load<T>(address);
    if (bytes <= 0)
      return T{};
    Words start = Isa::loadStart(address, bytes);
    return load<T>(reinterpret_cast<const char *>(&start));
  }

  /// One element of 16 or 8 bits in the low bits of each word.
  template <Element Source, bool IsWhole>
  static GRAFT_INLINE Words loadSpread(const char *address, int64_t count) {
    using Narrow =
        std::conditional_t<Source == Element::I8, typename Isa::Bytes,
                           typename Isa::Halves>;
    return __builtin_convertvector(
        (loadUpTo<Narrow, IsWhole>(address, count * bytesOf(Source))), Words);
  }

  /// A vector of `Word`, from a line that has `count` more of `Source`.
  template <Element Source, Element Word, bool IsWhole>
  static GRAFT_INLINE Words loadAs(const char *address, int64_t count) {
    if constexpr (Source == Word)
      return loadUpTo<Words, IsWhole>(address, count * bytesOf(Source));
    else if constexpr (Source == Element::BF16)
      return loadSpread<Source, IsWhole>(address, count) << 16;
    else
      return Words(Isa::widenF16(
          loadUpTo<typename Isa::Halves, IsWhole>(address, count * 2)));
  }

  template <Element Word, typename T>
  static GRAFT_INLINE T add(T x, T y) {
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores the size in an alias.
    typedef float Same __attribute__((vector_size(sizeof(T))));
    return Word == Element::I8 ? x + y : T(Same(x) + Same(y));
  }

  /// Exchanges the lanes of `x` whose number has the bit `Bit` with those of
  /// `y` whose number lacks it.
  template <int Bit, int... Lanes>
  static GRAFT_INLINE void exchange(Words &x, Words &y,
                                    std::integer_sequence<int, Lanes...>) {
    Words low = __builtin_shufflevector(
        x, y, (Lanes & Bit ? kLanes + Lanes - Bit : Lanes)...);
    y = __builtin_shufflevector(
        x, y, (Lanes & Bit ? kLanes + Lanes : Lanes + Bit)...);
    x = low;
  }

  template <int Bit>
  static GRAFT_INLINE void exchange(Words &x, Words &y) {
    exchange<Bit>(x, y, std::make_integer_sequence<int, kLanes>());
  }

  template <int Bit = 1>
  static GRAFT_INLINE void transpose(Words (&square)[kLanes]) {
    GRAFT_UNROLL
    for (int i = 0; i < kLanes; ++i)
      if (!(i & Bit))
        exchange<Bit>(square[i], square[i | Bit]);
    if constexpr (2 * Bit < kLanes)
      transpose<2 * Bit>(square);
  }
};

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_PRODUCTS_VECTORS_H
