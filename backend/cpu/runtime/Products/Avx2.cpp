//===- Avx2.cpp - Products with AVX2 and AVX-VNNI -------------------------===//

#ifdef __x86_64__

#include "Engine.h"

#include <algorithm>
#include <cstring>
#include <immintrin.h>
#include <utility>

// A compiler uses the last only for its intrinsic.
GRAFT_BEGIN_FEATURES("avx2,fma,f16c,avxvnni")
#include "Multiplying.h"

using namespace graft::cpu;

namespace {
struct Avx2 {
  static constexpr int kLanes = 8, kRows = 6, kVectors = 2;
  static constexpr uint32_t kBias = 0x80808080;
  using Words = uint32_t __attribute__((vector_size(32)));
  using Floats = __m256;
  using Halves = uint16_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(8)));

  static GRAFT_INLINE Words loadStart(const char *address, int64_t bytes) {
    Words start = {};
    std::memcpy(&start, address, bytes);
    return start;
  }

  static GRAFT_INLINE Floats widenF16(Halves halves) {
    return _mm256_cvtph_ps(__m128i(halves));
  }

  template <Element Word>
  static GRAFT_INLINE Words multiplyAdd(Words sums, Words left, Words right) {
    if constexpr (Word == Element::F32)
      return Words(_mm256_fmadd_ps(Floats(left), Floats(right), Floats(sums)));
    else
      return Words(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(right),
                                           __m256i(left)));
  }
};
} // namespace
GRAFT_END_FEATURES

const Engine &graft::cpu::getAvx2Engine(Element word) {
  return word == Element::F32 ? kVectorEngine<Avx2, Element::F32>
                              : kVectorEngine<Avx2, Element::I8>;
}

#endif
