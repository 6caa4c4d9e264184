//===- Reduce.cpp - Combines a block with global memory -------------------===//

#include "Reduce.h"

#include <cmath>
#include <cstring>
#include <type_traits>

namespace graft::tlx::runtime {

template <typename Bits>
static Bits combineIntegers(const Box &box, Bits old, Bits value) {
  using Signed = std::make_signed_t<Bits>;
  bool isLess =
      box.number == Number::Signed ? Signed(value) < Signed(old) : value < old;
  switch (box.reduction) {
  case Reduction::Min:
    return isLess ? value : old;
  case Reduction::Max:
    return isLess ? old : value;
  case Reduction::And:
    return old & value;
  case Reduction::Or:
    return old | value;
  case Reduction::Xor:
    return old ^ value;
  default:
    return old + value;
  }
}

template <typename Float>
static Float combineFloats(Reduction reduction, Float old, Float value) {
  return reduction == Reduction::Min   ? std::fmin(old, value)
         : reduction == Reduction::Max ? std::fmax(old, value)
                                       : old + value;
}

/// A float has so many more bits than these that rounding twice does no harm.
static uint16_t combineHalves(const Box &box, uint16_t old, uint16_t value) {
  bool isBFloat = box.number == Number::BFloat;
  auto widen = [&](uint16_t bits) {
    return isBFloat ? __builtin_bit_cast(float, uint32_t(bits) << 16)
                    : float(__builtin_bit_cast(_Float16, bits));
  };
  float result = combineFloats(box.reduction, widen(old), widen(value));
  if (!isBFloat)
    return __builtin_bit_cast(uint16_t, _Float16(result));
  auto bits = __builtin_bit_cast(uint32_t, result);
  return std::isnan(result) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename Bits>
static Bits combine(const Box &box, Bits old, Bits value) {
  if (box.number == Number::Signed || box.number == Number::Unsigned)
    return combineIntegers(box, old, value);
  if constexpr (sizeof(Bits) == 2) {
    return combineHalves(box, old, value);
  } else {
    using Float = std::conditional_t<sizeof(Bits) == 4, float, double>;
    return __builtin_bit_cast(
        Bits, combineFloats(box.reduction, __builtin_bit_cast(Float, old),
                            __builtin_bit_cast(Float, value)));
  }
}

template <typename Bits>
static void reduceEach(const Box &box, char *to, const char *from,
                       int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += sizeof(Bits)) {
    auto *target = reinterpret_cast<Bits *>(to + at);
    Bits value;
    std::memcpy(&value, from + at, sizeof value);
    Bits old = __atomic_load_n(target, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(target, &old, combine(box, old, value),
                                        /*weak=*/true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED)) {
    }
  }
}

void reduceAtomically(const Box &box, char *to, const char *from,
                      int64_t bytes) {
  int64_t elementBytes = box.view.layout.elementBytes;
  if (elementBytes == 2)
    reduceEach<uint16_t>(box, to, from, bytes);
  else if (elementBytes == 4)
    reduceEach<uint32_t>(box, to, from, bytes);
  else
    reduceEach<uint64_t>(box, to, from, bytes);
}

} // namespace graft::tlx::runtime
