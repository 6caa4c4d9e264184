//===- Trigonometric.cpp - Circular functions and their inverses ----------===//

#include "Coefficients.h"
#include "Functions.h"

#include <cmath>

namespace graft::cpu::math {

namespace {

/// What `M_PI` leaves out.
constexpr double kPiRest = 1.2246467991473532e-16;

/// An angle in half turns, as an unevaluated sum.
struct HalfTurns {
  Lanes large, small;
};

Lanes withoutWholeTurns(Lanes halfTurns) {
  return fma(rint(halfTurns * 0.5), -2, halfTurns);
}

/// Divides a float by pi, in doubles. For a large float the leading bits of
/// 1 / pi give only whole turns, so a later stretch of its digits is used.
HalfTurns toHalfTurns(Lanes single) {
  Lanes x = single.toFloat(64);
  Lanes magnitude = abs(x);
  Lanes high = x.like(kInversePi[0].high), low = x.like(kInversePi[0].low);
  for (const InversePi &digits : llvm::ArrayRef(kInversePi).drop_front()) {
    Lanes below = magnitude < digits.from;
    high = select(below, high, digits.high);
    low = select(below, low, digits.low);
  }
  Lanes product = x * high;
  return {withoutWholeTurns(product), fma(x, low, fma(x, high, -product))};
}

/// `sin(r)` for `|r| <= pi / 2`.
Lanes sinReduced(Lanes r) {
  Lanes z = r * r;
  return fma(polynomial(z, kSinF32, kSinF64) * z, r, r);
}

/// The sine of `angle`, evaluated in floats of `width` bits.
Lanes sinOf(HalfTurns angle, unsigned width) {
  // The sum rounds to an integer, whose parity is the sign of the result.
  const double shifter = std::ldexp(1.5, angle.large.fractionBits());
  Lanes shifted = angle.large + angle.small + shifter;
  Lanes rest = angle.large - (shifted - shifter) + angle.small;
  Lanes sign = shifted.bits() << int(shifted.width() - 1);
  rest = (rest.bits() ^ sign).bitsAsFloat();
  if (width == 64)
    return sinReduced(fma(rest, M_PI, rest * kPiRest));
  return sinReduced((rest * M_PI).toFloat(width));
}

HalfTurns quarterTurnOn(HalfTurns angle) {
  return {angle.large + 0.5, angle.small};
}

/// `atan(t)` for `t` from 0 to 1.
Lanes atanReduced(Lanes t) {
  Lanes z = t * t;
  return fma(polynomial(z, kAtanF32, kAtanF64) * z, t, t);
}

/// `turns * pi - angle`
Lanes subtractFromPi(double turns, Lanes angle) {
  double high = angle.isSingle() ? float(M_PI) : M_PI;
  return turns * high - (angle - turns * (M_PI - high + kPiRest));
}

Lanes cosOfAsin(Lanes x) { return sqrt(fma(-x, x, 1)); }

} // namespace

Lanes sinSingle(Lanes x) {
  return select(x == 0, x, sinOf(toHalfTurns(x), 32));
}

Lanes cosSingle(Lanes x) { return sinOf(quarterTurnOn(toHalfTurns(x)), 32); }

Lanes tanSingle(Lanes x) {
  HalfTurns angle = toHalfTurns(x);
  Lanes ratio = sinOf(angle, 64) / sinOf(quarterTurnOn(angle), 64);
  return select(x == 0, x, ratio.toFloat(32));
}

Lanes sinpi(Lanes x) {
  Lanes result = sinOf({withoutWholeTurns(x), x.like(0)}, x.width());
  return select(result == 0, x * 0, result);
}

Lanes cospi(Lanes x) {
  Lanes fromZero = 0.5 - abs(withoutWholeTurns(x));
  return sinOf({fromZero, x.like(0)}, x.width()) + 0;
}

Lanes atan(Lanes x) {
  Lanes a = abs(x);
  Lanes steep = a > 1;
  Lanes angle = atanReduced(select(steep, 1 / a, a));
  return copySign(select(steep, subtractFromPi(0.5, angle), angle), x);
}

Lanes atan2(Lanes y, Lanes x) {
  Lanes rise = abs(y), run = abs(x);
  Lanes steep = rise > run;
  Lanes ratio = select(steep, run, rise) / select(steep, rise, run);
  // Two zeros, or two infinities, would give NaN.
  ratio = select(rise == run, select(run == 0, run, 1), ratio);
  Lanes angle = atanReduced(ratio);
  angle = select(steep, subtractFromPi(0.5, angle), angle);
  return copySign(select(signBit(x), subtractFromPi(1, angle), angle), y);
}

Lanes asin(Lanes x) { return atan2(x, cosOfAsin(x)); }
Lanes acos(Lanes x) { return atan2(cosOfAsin(x), x); }

} // namespace graft::cpu::math
