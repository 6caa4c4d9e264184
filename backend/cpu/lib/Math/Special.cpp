//===- Special.cpp - Error functions, modified Bessel functions and norms -===//

#include "Coefficients.h"
#include "Functions.h"

#include <cmath>

namespace graft::cpu::math {

namespace {

constexpr double kHalfRootPi = 1 / M_2_SQRTPI;

/// `erfcx(a)` for `a >= 0`.
Lanes erfcxPositive(Lanes a) {
  Lanes sum = a + 3;
  Lanes t = select(a < 1e17, (a - 3) / sum, 1);
  return polynomial(t, kErfcxF64) / sum;
}

/// `exp(factor * x * x)`, for a `factor` that is a power of two. The rounding
/// error of the square would be magnified, so it is carried along.
Lanes expOfSquare(Lanes x, double factor) {
  x = atMost(abs(x), 64);
  Lanes square = x * x;
  return exp(square * factor) * fma(fma(x, x, -square), factor, 1);
}

Lanes erfinvSmall(Lanes y) { return y * polynomial(y * y, kErfinvF64); }

/// `erfcinv(q)` for `q` up to a half, by Newton's method on `log(erfc(x))`.
Lanes erfcinvTail(Lanes q) {
  Lanes target = log(q);
  // For large x, x^2 = -log(q) - log(x sqrt(pi)). This also fits small ones.
  Lanes x = sqrt(-target - log(fma(target, -M_PI, 0.35)) * 0.5);
  for (int step = 0; step < 3; ++step) {
    Lanes scaled = erfcxPositive(x);
    Lanes miss = fma(-x, x, -target) + log(scaled);
    x = fma(miss, scaled * kHalfRootPi, x);
  }
  return select(q == 0, kInfinity, x);
}

/// `exp(a) / sqrt(a) * terms(1 / a)`, which overflows later than `exp(a)`.
Lanes besselTail(Lanes a, llvm::ArrayRef<double> terms) {
  a = atMost(a, 800);
  Lanes root = exp(a * 0.5);
  return root * (polynomial(1 / a, terms) / sqrt(a)) * root;
}

} // namespace

Lanes erf(Lanes x) {
  Lanes a = abs(x);
  Lanes small = fma(polynomial(x * x, kErfF32, kErfF64), a, a);
  Lanes complement =
      x.isSingle() ? boundedExp2(polynomial(atMost(a, 4) - 1, kLogErfcF32))
                   : erfc(a);
  return copySign(select(a < 1, small, 1 - complement), x);
}

Lanes erfc(Lanes x) {
  Lanes tail = expOfSquare(x, -1) * erfcxPositive(abs(x));
  return select(x < 0, 2 - tail, tail);
}

Lanes erfcx(Lanes x) {
  Lanes tail = erfcxPositive(abs(x));
  return select(x < 0, fma(expOfSquare(x, 1), 2, -tail), tail);
}

Lanes normcdf(Lanes x) {
  Lanes tail = expOfSquare(x, -0.5) * (erfcxPositive(abs(x) * M_SQRT1_2) * 0.5);
  return select(x < 0, tail, 1 - tail);
}

Lanes erfinv(Lanes y) {
  Lanes a = abs(y);
  return select(a < 0.5, erfinvSmall(y), copySign(erfcinvTail(1 - a), y));
}

Lanes erfcinv(Lanes q) {
  Lanes y = 1 - q;
  Lanes tail = copySign(erfcinvTail(select(q > 1, 2 - q, q)), y);
  return select(abs(y) < 0.5, erfinvSmall(y), tail);
}

Lanes normcdfinv(Lanes p) { return 0 - erfcinv(p + p) * M_SQRT2; }

Lanes besselI0(Lanes x) {
  Lanes a = abs(x);
  return select(a < 16, polynomial(x * x, kI0F64), besselTail(a, kI0TailF64));
}

Lanes besselI1(Lanes x) {
  Lanes a = abs(x);
  return select(a < 16, x * polynomial(x * x, kI1F64),
                copySign(besselTail(a, kI1TailF64), x));
}

Lanes norm(llvm::ArrayRef<Lanes> parts, bool reciprocal) {
  Lanes largest = parts[0].like(0);
  for (Lanes part : parts)
    largest = atLeast(largest, abs(part));
  Lanes scale = select(largest > 0x1p500, 0x1p-600,
                       select(largest < 0x1p-500, 0x1p600, largest.like(1)));
  Lanes sum = largest.like(0);
  for (Lanes part : parts)
    sum = fma(part * scale, part * scale, sum);
  // An infinity wins even over a NaN.
  Lanes root = select(largest == kInfinity, largest, sqrt(sum));
  return reciprocal ? scale / root : root / scale;
}

} // namespace graft::cpu::math
