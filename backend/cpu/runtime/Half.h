//===- Half.h - 16-bit floats on the host ---------------------------------===//

#ifndef GRAFT_CPU_RUNTIME_HALF_H
#define GRAFT_CPU_RUNTIME_HALF_H

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace graft::cpu {

template <typename To, typename From>
To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

constexpr int kHalfFractionBits = 10;
constexpr int kBFloatFractionBits = 7;

/// Rounds to the nearest 16-bit float that has `fractionBits`, ties to even.
inline uint16_t roundTo16Bits(double value, int fractionBits) {
  const int bias = (1 << (14 - fractionBits)) - 1;
  const int infinity = (2 * bias + 1) << fractionBits;
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value))
    return sign | infinity | 1 << (fractionBits - 1);
  double magnitude = std::fabs(value);
  if (magnitude >= std::ldexp(1.0, bias + 1))
    return sign | infinity;
  int exponent = std::max(std::ilogb(magnitude), 1 - bias);
  // The leading bit, and a carry out of it, add to the exponent field.
  int digits = std::lrint(std::ldexp(magnitude, fractionBits - exponent));
  return sign | (((exponent + bias - 1) << fractionBits) + digits);
}

inline float halfToFloat(uint16_t bits) {
  int exponent = bits >> 10 & 31;
  int fraction = bits & 1023;
  float magnitude = std::ldexp(float(fraction + 1024), exponent - 25);
  if (exponent == 0)
    magnitude = std::ldexp(float(fraction), -24);
  if (exponent == 31)
    magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

} // namespace graft::cpu

#endif // GRAFT_CPU_RUNTIME_HALF_H
