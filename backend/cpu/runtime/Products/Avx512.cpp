//===- Avx512.cpp - Products with AVX-512, its BF16 and its VNNI ----------===//

#ifdef __x86_64__

#include "Engine.h"

#include <algorithm>
#include <cstring>
#include <immintrin.h>
#include <utility>

// A compiler uses the last two only for their intrinsics.
GRAFT_BEGIN_FEATURES("avx512f,avx512bw,avx512vl,avx512bf16,avx512vnni")
#include "Multiplying.h"

using namespace graft::cpu;

namespace {
struct Avx512 {
  static constexpr int kLanes = 16, kRows = 6, kVectors = 4;
  static constexpr uint32_t kBias = 0x80808080;
  using Words = uint32_t __attribute__((vector_size(64)));
  using Floats = __m512;
  using Halves = uint16_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(16)));

  static GRAFT_INLINE Words loadStart(const char *address, int64_t bytes) {
    return Words(_mm512_maskz_loadu_epi8((uint64_t{1} << bytes) - 1, address));
  }

  static GRAFT_INLINE Floats widenF16(Halves halves) {
    return _mm512_cvtph_ps(__m256i(halves));
  }

  template <Element Word>
  static GRAFT_INLINE Words multiplyAdd(Words sums, Words left, Words right) {
    if constexpr (Word == Element::F32)
      return Words(_mm512_fmadd_ps(Floats(left), Floats(right), Floats(sums)));
    else if constexpr (Word == Element::BF16)
      return Words(
          _mm512_dpbf16_ps(Floats(sums), __m512bh(left), __m512bh(right)));
    else
      return Words(
          _mm512_dpbusd_epi32(__m512i(sums), __m512i(right), __m512i(left)));
  }
};
} // namespace
GRAFT_END_FEATURES

const Engine &graft::cpu::getAvx512Engine(Element word) {
  return word == Element::F32    ? kVectorEngine<Avx512, Element::F32>
         : word == Element::BF16 ? kVectorEngine<Avx512, Element::BF16>
                                 : kVectorEngine<Avx512, Element::I8>;
}

#endif
