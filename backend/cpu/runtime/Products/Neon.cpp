//===- Neon.cpp - Products with AArch64's FMLA, BFDOT and SDOT ------------===//

#ifdef __aarch64__

#include "Engine.h"

#include <algorithm>
#include <arm_neon.h>
#include <cstring>
#include <utility>

#include "Multiplying.h"

using namespace graft::cpu;

namespace {
struct Neon {
  static constexpr int kLanes = 4, kRows = 6, kVectors = 4;
  static constexpr uint32_t kBias = 0;
  using Words = uint32_t __attribute__((vector_size(16)));
  using Floats = float32x4_t;
  using Halves = uint16_t __attribute__((vector_size(8)));
  using Bytes = uint8_t __attribute__((vector_size(4)));

  static GRAFT_INLINE Words loadStart(const char *address, int64_t bytes) {
    Words start = {};
    std::memcpy(&start, address, bytes);
    return start;
  }

  static GRAFT_INLINE Floats widenF16(Halves halves) {
    return vcvt_f32_f16(float16x4_t(halves));
  }

  /// The intrinsics of the last two would let the compiler use Armv8.2 in all
  /// of this file. Here only the assembler learns of it.
  template <Element Word>
  static GRAFT_INLINE Words multiplyAdd(Words sums, Words left, Words right) {
    if constexpr (Word == Element::F32)
      return Words(vfmaq_f32(Floats(sums), Floats(left), Floats(right)));
    if constexpr (Word == Element::BF16)
      asm(".arch armv8.2-a+bf16\n bfdot %0.4s, %1.8h, %2.8h"
          : "+w"(sums)
          : "w"(left), "w"(right));
    else
      asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b"
          : "+w"(sums)
          : "w"(left), "w"(right));
    return sums;
  }
};
} // namespace

const Engine &graft::cpu::getNeonEngine(Element word) {
  return word == Element::F32    ? kVectorEngine<Neon, Element::F32>
         : word == Element::BF16 ? kVectorEngine<Neon, Element::BF16>
                                 : kVectorEngine<Neon, Element::I8>;
}

#endif
