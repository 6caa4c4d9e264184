"""Writes Coefficients.h: `python fit_coefficients.py | clang-format-22 > Coefficients.h`.

Each polynomial is the shortest Chebyshev interpolant whose error is a fraction of one ulp.
"""

from collections.abc import Callable
from typing import Any

from mpmath import atan, atanh, besseli, erf, erfc, erfinv, exp, log, mp, mpf, pi, sin, sqrt

mp.prec = 300
SINGLE, DOUBLE = 24, 53


def erfcx_in_t(t: Any) -> Any:
    x = 3 * (1 + t) / max(1 - t, mpf(2) ** -70)
    return (x + 3) * erfc(x) * exp(x * x)


def at_root(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda z: function(sqrt(z))


def bessel_tail(order: int) -> Callable[[Any], Any]:
    return lambda u: besseli(order, 1 / u) * exp(-1 / u) / sqrt(u)


# name, what it approximates, that function, its interval, its weight in the result, precisions
FITS: list[tuple[str, str, Callable[[Any], Any], tuple[float, float], float, tuple[int, ...]]] = [
    (
        "Exp",
        "(exp(r) - 1 - r) / r^2",
        lambda r: (exp(r) - 1 - r) / r**2,
        (-0.3466, 0.3467),
        0.1,
        (SINGLE, DOUBLE),
    ),
    ("Exp2", "(2^r - 1) / r", lambda r: (2**r - 1) / r, (-0.5, 0.5001), 0.5, (SINGLE, DOUBLE)),
    (
        "Log",
        "(2 atanh(s) / s - 2) / s^2, in s^2",
        at_root(lambda s: (2 * atanh(s) / s - 2) / s**2),
        (0, 0.02944),
        0.02,
        (SINGLE, DOUBLE),
    ),
    (
        "Sin",
        "(sin(r) / r - 1) / r^2, in r^2",
        at_root(lambda r: (sin(r) / r - 1) / r**2),
        (0, 2.4675),
        0.7,
        (SINGLE, DOUBLE),
    ),
    (
        "Atan",
        "(atan(t) / t - 1) / t^2, in t^2",
        at_root(lambda t: (atan(t) / t - 1) / t**2),
        (0, 1),
        0.3,
        (SINGLE, DOUBLE),
    ),
    (
        "Erf",
        "erf(x) / x - 1, in x^2",
        at_root(lambda x: erf(x) / x - 1),
        (0, 1),
        1,
        (SINGLE, DOUBLE),
    ),
    ("LogErfc", "log2(erfc(x)), in x - 1", lambda u: log(erfc(u + 1), 2), (0, 3), 0.1, (SINGLE,)),
    ("Erfcx", "(x + 3) erfcx(x), in (x - 3) / (x + 3)", erfcx_in_t, (-1, 1), 1.5, (DOUBLE,)),
    ("Erfinv", "erfinv(y) / y, in y^2", at_root(lambda y: erfinv(y) / y), (0, 0.25), 1, (DOUBLE,)),
    ("I0", "I0(x), in x^2", at_root(lambda x: besseli(0, x)), (0, 256), 1, (DOUBLE,)),
    ("I1", "I1(x) / x, in x^2", at_root(lambda x: besseli(1, x) / x), (0, 256), 2, (DOUBLE,)),
    ("I0Tail", "I0(x) sqrt(x) / exp(x), in 1 / x", bessel_tail(0), (0, 1 / 16), 2, (DOUBLE,)),
    ("I1Tail", "I1(x) sqrt(x) / exp(x), in 1 / x", bessel_tail(1), (0, 1 / 16), 2, (DOUBLE,)),
]


def fit(function: Callable[[Any], Any], interval: tuple[float, float], error: float) -> list[Any]:
    points = mp.linspace(mpf(interval[0]), mpf(interval[1]), 102)[1:-1]
    exact = [function(x) for x in points]
    for count in range(2, 40):
        polynomial = mp.chebyfit(function, interval, count)
        if all(abs(mp.polyval(polynomial, x) - y) < error for x, y in zip(points, exact)):
            return list(polynomial[::-1])
    raise ValueError("no polynomial is close enough")


def main() -> None:
    print("// Written by fit_coefficients.py. Each list starts with the constant term.\n")
    print("#ifndef GRAFT_CPU_MATH_COEFFICIENTS_H\n#define GRAFT_CPU_MATH_COEFFICIENTS_H\n")
    print("namespace graft::cpu::math {\n")
    for name, meaning, function, interval, weight, precisions in FITS:
        print(f"/// {meaning}")
        for bits in precisions:
            terms = fit(function, interval, 2.0**-bits / 4 / weight)
            digits = 9 if bits == SINGLE else 17
            values = ", ".join(f"{float(term):.{digits}g}" for term in terms)
            print(f"constexpr double k{name}F{32 if bits == SINGLE else 64}[] = {{{values}}};")
        print()
    print("/// 1 / pi, modulo what gives whole turns for any float of at least `from`.")
    print("struct InversePi { double from, high, low; };\nconstexpr InversePi kInversePi[] = {")
    for exponent in (0, 52, 80, 108):
        value = (1 / pi) % mpf(2) ** (SINGLE - exponent)
        high = float(value)
        print(f"{{0x1p{exponent}, {high.hex()}, {float(value - high).hex()}}},")
    print("};\n\n} // namespace graft::cpu::math\n\n#endif // GRAFT_CPU_MATH_COEFFICIENTS_H")


if __name__ == "__main__":
    main()
