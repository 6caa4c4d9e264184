//===- Functions.h - The functions behind emitMath ------------------------===//
//
// Each takes floats of either width unless it says otherwise, and has no
// branches: special inputs are put right with selects.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_MATH_FUNCTIONS_H
#define GRAFT_CPU_MATH_FUNCTIONS_H

#include "Lanes.h"

namespace graft::cpu::math {

// Exponential.cpp

/// `x` as `2^exponent * mantissa`, for a positive and finite `x`.
struct Decomposed {
  Lanes exponent;
  Lanes mantissa;
};
/// The mantissa is at least `low`, and less than twice that.
Decomposed decompose(Lanes x, double low);

Lanes exp(Lanes x);
Lanes exp2(Lanes x);
/// For an `x` whose result is a normal number.
Lanes boundedExp2(Lanes x);
Lanes exp10(Lanes x);
Lanes expm1(Lanes x);
Lanes log(Lanes x);
Lanes log2(Lanes x);
Lanes log10(Lanes x);
Lanes log1p(Lanes x);
Lanes sinh(Lanes x);
Lanes cosh(Lanes x);
Lanes tanh(Lanes x);
Lanes asinh(Lanes x);
Lanes acosh(Lanes x);
Lanes atanh(Lanes x);
Lanes cbrt(Lanes x);
/// Takes doubles, and is accurate enough to be rounded to a float.
Lanes powForSingle(Lanes x, Lanes y);

// Trigonometric.cpp

/// These three take floats only.
Lanes sinSingle(Lanes x);
Lanes cosSingle(Lanes x);
Lanes tanSingle(Lanes x);
Lanes sinpi(Lanes x);
Lanes cospi(Lanes x);
Lanes atan(Lanes x);
Lanes atan2(Lanes y, Lanes x);
Lanes asin(Lanes x);
Lanes acos(Lanes x);

// Special.cpp. All but `erf` take doubles only.

Lanes erf(Lanes x);
Lanes erfc(Lanes x);
Lanes erfcx(Lanes x);
Lanes erfinv(Lanes y);
Lanes erfcinv(Lanes q);
Lanes normcdf(Lanes x);
Lanes normcdfinv(Lanes p);
Lanes besselI0(Lanes x);
Lanes besselI1(Lanes x);
/// The Euclidean length, or its reciprocal, without needless overflow.
Lanes norm(llvm::ArrayRef<Lanes> parts, bool reciprocal);

} // namespace graft::cpu::math

#endif // GRAFT_CPU_MATH_FUNCTIONS_H
