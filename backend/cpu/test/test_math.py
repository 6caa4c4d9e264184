"""Error bounds of the math functions, against mpmath, and their values at special inputs.

`python test_math.py [SAMPLES]` prints the largest error found for each function.
"""

import functools
import math
import sys

import mpmath as mp
import numpy as np
import pytest
from elementwise import evaluate

import triton_graft_cpu  # noqa: F401

SAMPLES = 100
INF, NAN = math.inf, math.nan
ALL = (-INF, INF)
POSITIVE = (0, INF)
EXPONENT = (-760, 760)


def erfcx(x):
    return mp.erfc(x) * mp.exp(x * x) if x < 1e9 else 1 / (x * mp.sqrt(mp.pi))


def erfcinv(q):
    if q > 1e-6:
        return mp.erfinv(1 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def norm(*parts):
    return mp.sqrt(sum(part * part for part in parts))


def cbrt(x):
    return mp.sign(x) * mp.cbrt(abs(x))


# name: (reference, the range of each operand, most ulps in fp32, most ulps in fp64)
FUNCTIONS = {
    "exp": (mp.exp, [EXPONENT], 1.5, 1.5),
    "exp2": (lambda x: 2**x, [(-1100, 1100)], 1.5, 1.5),
    "exp10": (lambda x: 10**x, [(-330, 330)], 1.5, 1.5),
    "expm1": (mp.expm1, [EXPONENT], 2, 2),
    "log": (mp.log, [POSITIVE], 1.5, 1.5),
    "log2": (lambda x: mp.log(x, 2), [POSITIVE], 1.5, 1.5),
    "log10": (mp.log10, [POSITIVE], 1.5, 1.5),
    "log1p": (mp.log1p, [(-1, INF)], 1.5, 1.5),
    "sqrt": (mp.sqrt, [POSITIVE], 0.5, 0.5),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), [POSITIVE], 1.5, 1.5),
    "cbrt": (cbrt, [ALL], 1, 1.5),
    "rcbrt": (lambda x: 1 / cbrt(x), [ALL], 1, 2.5),
    "pow": (mp.power, [(0, 1e4), (-40, 40)], 1, 1),
    "sin": (mp.sin, [ALL], 2.5, 1),
    "cos": (mp.cos, [ALL], 2.5, 1),
    "tan": (mp.tan, [ALL], 1, 1),
    "sinpi": (mp.sinpi, [ALL], 1, 2.5),
    "cospi": (mp.cospi, [ALL], 1, 2.5),
    "asin": (mp.asin, [(-1, 1)], 1, 3),
    "acos": (mp.acos, [(-1, 1)], 1, 3),
    "atan": (mp.atan, [ALL], 2, 2),
    "atan2": (mp.atan2, [ALL, ALL], 2.5, 2.5),
    "sinh": (mp.sinh, [EXPONENT], 2.5, 2.5),
    "cosh": (mp.cosh, [EXPONENT], 2, 2),
    "tanh": (mp.tanh, [ALL], 3, 3),
    "asinh": (mp.asinh, [ALL], 1, 2.5),
    "acosh": (mp.acosh, [(1, INF)], 1, 2.5),
    "atanh": (mp.atanh, [(-1, 1)], 1, 2.5),
    "erf": (mp.erf, [(-30, 30)], 1.5, 1.5),
    "erfc": (mp.erfc, [(-30, 30)], 1, 6),
    "erfcx": (erfcx, [(-30, INF)], 1, 5),
    "erfinv": (mp.erfinv, [(-1, 1)], 1, 10),
    "erfcinv": (erfcinv, [(0, 2)], 1, 10),
    "normcdf": (mp.ncdf, [(-40, 40)], 1, 7),
    "normcdfinv": (lambda p: -erfcinv(2 * p) * mp.sqrt(2), [(0, 1)], 1, 10),
    "cyl_bessel_i0": (lambda x: mp.besseli(0, x), [EXPONENT], 1, 8),
    "cyl_bessel_i1": (lambda x: mp.besseli(1, x), [EXPONENT], 1, 8),
    "lgamma": (mp.loggamma, [POSITIVE], 1, 4),
    "tgamma": (mp.gamma, [(0, 200)], 1, 9),
    "hypot": (norm, [ALL] * 2, 1, 1.5),
    "rhypot": (lambda *x: 1 / norm(*x), [ALL] * 2, 1, 2.5),
    "norm3d": (norm, [ALL] * 3, 1, 2),
    "rnorm3d": (lambda *x: 1 / norm(*x), [ALL] * 3, 1, 3),
    "norm4d": (norm, [ALL] * 4, 1, 2),
    "rnorm4d": (lambda *x: 1 / norm(*x), [ALL] * 4, 1, 3),
}
# NumPy follows C99 at special inputs. These are exact everywhere.
EXACT = {
    "abs": np.abs,
    "ceil": np.ceil,
    "copysign": np.copysign,
    "floor": np.floor,
    "fmod": np.fmod,
    "nearbyint": np.rint,
    "nextafter": np.nextafter,
    "rint": np.rint,
    "trunc": np.trunc,
}
NUMPY = {
    **{name: getattr(np, name) for name in FUNCTIONS if hasattr(np, name)},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "pow": np.power,
}
LIMITS = {
    "exp10": {-INF: 0, INF: INF, 0: 1, 3: 1000},
    "rsqrt": {0: INF, INF: 0, -1: NAN},
    "sinpi": {1: 0, -2: -0.0, 0.5: 1, INF: NAN},
    "cospi": {0.5: 0, 1: -1, 2.0**60: 1, INF: NAN},
    "erf": {-INF: -1, INF: 1, -0.0: -0.0},
    "erfc": {-INF: 2, INF: 0, 0: 1},
    "erfcx": {-INF: INF, INF: 0},
    "erfinv": {-1: -INF, 1: INF, -0.0: -0.0, 2: NAN},
    "erfcinv": {0: INF, 2: -INF, 1: 0, -1: NAN, 3: NAN},
    "normcdf": {-INF: 0, INF: 1, 0: 0.5},
    "normcdfinv": {0: -INF, 1: INF, 0.5: 0, 2: NAN},
    "cyl_bessel_i0": {-INF: INF, 0: 1},
    "cyl_bessel_i1": {-INF: -INF, 0: 0},
}
SPECIALS = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, INF, -INF, NAN]
DTYPES = [np.float32, np.float64]


def sample(random, dtype, low, high, count):
    """Numbers of every magnitude, numbers of ordinary size, and numbers next to the limits."""
    info = np.finfo(dtype)
    size = 200 * count
    signs = random.choice([-1, 1], size)
    with np.errstate(all="ignore"):
        draws = [
            signs * 2 ** random.uniform(info.minexp - info.nmant, info.maxexp, size),
            signs * 2 ** random.uniform(-4, 10, size),
            random.uniform(max(low, -4), min(high, 4), size),
            random.choice([low, high, 1], size) + signs * 2 ** random.uniform(-info.nmant, 0, size),
        ]
        draws = [draw.astype(dtype) for draw in draws]
    parts = [draw[(low < draw) & (draw < high) & (draw != 0)][: count // 4] for draw in draws]
    return random.permutation(np.resize(np.concatenate(parts), count))


def special_inputs(arity, dtype):
    grids = np.meshgrid(*[np.array(SPECIALS, dtype)] * min(arity, 2))
    return [grids[k % 2].ravel() for k in range(arity)]


@functools.cache
def results(dtype, count):
    """name: (operands, results). The special inputs come after `count` random ones."""
    random = np.random.default_rng(0)
    ranges = {name: entry[1] for name, entry in FUNCTIONS.items()}
    ranges.update({name: [ALL] * function.nin for name, function in EXACT.items()})
    cases = {}
    for name, limits in ranges.items():
        special = special_inputs(len(limits), dtype)
        if name in LIMITS:
            special = [np.array([*LIMITS[name], NAN], dtype)]
        operands = [
            np.concatenate([sample(random, dtype, *limit, count), tail])
            for limit, tail in zip(limits, special)
        ]
        holes = ", ".join(f"{{{k}}}" for k in range(len(operands)))
        cases[name] = (f"libdevice.{name}({holes})", dtype, operands)
    return {name: (cases[name][2], got) for name, got in evaluate(cases).items()}


def worst_error(name, dtype, count=SAMPLES):
    """The largest error in ulps, and the operands that gave it."""
    info = np.finfo(dtype)
    operands, got = results(dtype, count)[name]
    errors = []
    with mp.workprec(120):
        overflow = mp.mpf(2) ** info.maxexp
        for *inputs, value in zip(*[array[:count].tolist() for array in (*operands, got)]):
            exact = FUNCTIONS[name][0](*map(mp.mpf, inputs))
            exponent = max(mp.frexp(exact)[1] - 1 if exact else -INF, info.minexp)
            exact, value = (
                max(-overflow, min(overflow, x)) if x == x else INF for x in (exact, value)
            )
            errors.append((float(abs(value - exact) / mp.ldexp(1, exponent - info.nmant)), inputs))
    return max(errors)


def assert_same(got, expected, rtol=0):
    np.testing.assert_allclose(got, expected, rtol=rtol, equal_nan=True)
    known = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(got[known]), np.signbit(expected[known]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_bound(name, dtype):
    error, inputs = worst_error(name, dtype)
    assert error <= FUNCTIONS[name][2 + DTYPES.index(dtype)], f"{name}{tuple(inputs)}"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", [*NUMPY, *LIMITS])
def test_special_inputs(name, dtype):
    operands, got = results(dtype, SAMPLES)[name]
    with np.errstate(all="ignore"):
        if name in LIMITS:
            expected = np.array([*LIMITS[name].values(), NAN], dtype)
        else:
            expected = NUMPY[name](*[operand[SAMPLES:] for operand in operands])
    assert_same(got[SAMPLES:], expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", EXACT)
def test_exact_functions(name, dtype):
    operands, got = results(dtype, SAMPLES)[name]
    with np.errstate(all="ignore"):
        assert_same(got, EXACT[name](*operands))


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    for function in FUNCTIONS:
        single, double = (worst_error(function, dtype, samples)[0] for dtype in DTYPES)
        print(f"{function:14} {single:6.2f} {double:6.2f}")
