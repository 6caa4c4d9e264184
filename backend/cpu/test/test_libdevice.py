"""libdevice beyond math.h: directed rounding, conversions, integers, and each way to import it."""

import functools
import math
import operator
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from elementwise import define_kernel, evaluate

import triton_graft_cpu  # noqa: F401

COUNT = 64
MODES = ("rn", "rz", "rd", "ru")
random = np.random.default_rng(1)


def floats(dtype, scale=8):
    return (random.standard_normal(COUNT) * 2 ** random.uniform(-scale, scale, COUNT)).astype(dtype)


def integers(dtype):
    info = np.iinfo(dtype)
    values = random.integers(info.min, info.max, COUNT, dtype) >> random.integers(
        0, 30, COUNT, dtype
    )
    values[:4] = random.permutation(np.array([0, 1, info.min, info.max], dtype))
    return values


def rounded(exact, dtype, mode):
    """Rounds a Fraction to a normal float."""
    if not exact:
        return 0.0
    with mp.workprec(np.finfo(dtype).nmant + 1):
        direction = {"rn": "n", "rz": "d", "rd": "f", "ru": "c"}[mode]
        return float(mp.fdiv(exact.numerator, exact.denominator, rounding=direction))


def to_integer(x, dtype, mode):
    whole = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}[mode](x)
    return max(np.iinfo(dtype).min, min(np.iinfo(dtype).max, whole))


def signed24(x):
    return (x + 2**23) % 2**24 - 2**23


def byte_perm(x, y, selectors):
    data = (x % 2**32 | y % 2**32 << 32).to_bytes(8, "little")
    return int.from_bytes(bytes(data[selectors >> 4 * k & 7] for k in range(4)), "little")


def make_cases():
    """(function, result dtype, operands, reference on Python numbers)"""
    arithmetic = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    arithmetic |= {
        "div": operator.truediv,
        "rcp": lambda x: 1 / x,
        "fma": lambda a, b, c: a * b + c,
    }
    arithmetic["sqrt"] = lambda a: Fraction(math.isqrt(int(a * 4**200)), 2**200)
    names = {np.int32: "int", np.uint32: "uint", np.int64: "ll", np.uint64: "ull"}
    for dtype, word in ((np.float32, "float"), (np.float64, "double")):
        for mode in MODES:

            def rounding(function, dtype=dtype, mode=mode):
                return lambda *a: rounded(function(*map(Fraction, a)), dtype, mode)

            for name, function in arithmetic.items():
                operands = [
                    floats(dtype) for _ in range({"rcp": 1, "sqrt": 1, "fma": 3}.get(name, 2))
                ]
                operands = [abs(operands[0])] if name == "sqrt" else operands
                yield f"{name}_{mode}", dtype, operands, rounding(function)
            if word == "float":
                yield f"double2float_{mode}", dtype, [floats(np.float64)], rounding(Fraction)
            for integer, short in names.items():
                convert = functools.partial(to_integer, dtype=integer, mode=mode)
                yield f"{word}2{short}_{mode}", integer, [floats(dtype, 40)], convert
                if word == "float" or "ll" in short or mode == "rn":
                    yield f"{short}2{word}_{mode}", dtype, [integers(integer)], rounding(Fraction)
        x, small = floats(dtype), random.integers(-5, 6, COUNT, np.int32)
        halves = np.round(x * 2) / 2
        odd = np.resize(np.array([0, -0.0, 1, -math.inf, math.inf, math.nan], dtype), COUNT)
        yield "ldexp", dtype, [x, small], math.ldexp
        yield "scalbn", dtype, [x, small], math.ldexp
        yield "pow", dtype, [np.full(COUNT, -2, dtype), small], math.pow
        yield "ilogb", np.int32, [x], lambda x: math.frexp(x)[1] - 1
        yield "logb", dtype, [x], lambda x: math.frexp(x)[1] - 1
        yield "remainder", dtype, [x, floats(dtype)], math.remainder
        yield "fdim", dtype, [x, floats(dtype)], lambda x, y: max(x - y, 0)
        yield "llrint", np.int64, [halves], round
        yield "llround", np.int64, [halves], lambda x: math.trunc(x + math.copysign(0.5, x))
        yield "round", dtype, [halves], lambda x: math.trunc(x + math.copysign(0.5, x))
        yield "isnan", np.int32, [odd], math.isnan
        yield "isinf", np.int32, [odd], math.isinf
        yield "signbit", np.int32, [odd], lambda x: math.copysign(1, x) < 0
        yield "finitef" if word == "float" else "isfinited", np.int32, [odd], math.isfinite
    yield "saturatef", np.float32, [floats(np.float32, 2)], lambda x: min(max(x, 0), 1)
    for dtype in (np.int32, np.int64):
        bits = np.iinfo(dtype).bits
        x = integers(dtype)
        yield "clz", np.int32, [x], lambda x, n=bits: n - (x % 2**n).bit_length()
        yield "popc", np.int32, [x], lambda x, n=bits: (x % 2**n).bit_count()
        yield "ffs", np.int32, [x], lambda x: (x & -x).bit_length()
        yield "brev", dtype, [x], lambda x, n=bits: int(f"{x % 2**n:0{n}b}"[::-1], 2)
        yield "abs", dtype, [x], abs
    for dtype in names:
        pair = [integers(dtype), integers(dtype)]
        yield "mulhi", dtype, pair, lambda x, y, n=np.iinfo(dtype).bits: x * y >> n
        if np.iinfo(dtype).bits == 32:
            low = signed24 if dtype is np.int32 else lambda x: x % 2**24
            yield "mul24", dtype, pair, lambda x, y, low=low: low(x) * low(y)
            yield "hadd", dtype, pair, lambda x, y: x + y >> 1
            yield "rhadd", dtype, pair, lambda x, y: x + y + 1 >> 1
            yield "sad", dtype, [*pair, integers(np.uint32)], lambda x, y, z: abs(x - y) + z
    yield "byte_perm", np.int32, [integers(np.int32) for _ in range(3)], byte_perm


CASES = {f"{case[0]}-{'-'.join(x.dtype.name for x in case[2])}": case for case in make_cases()}


@functools.cache
def results():
    def call(name, operands):
        return f"libdevice.{name}({', '.join(f'{{{k}}}' for k in range(len(operands)))})"

    return evaluate({key: (call(name, x), dtype, x) for key, (name, dtype, x, _) in CASES.items()})


@pytest.mark.parametrize("key", CASES)
def test_exact_result(key):
    _, dtype, operands, reference = CASES[key]
    expected = [reference(*inputs) for inputs in zip(*(x.tolist() for x in operands))]
    if np.issubdtype(dtype, np.integer):
        expected = np.array([value % 2**64 for value in expected], np.uint64)
    np.testing.assert_array_equal(results()[key], np.array(expected).astype(dtype))


def test_every_import_path_works():
    kernel = define_kernel(
        "from triton.language.extra.cuda import libdevice as cuda\n"
        "from triton.language.extra.hip import libdevice as hip\n"
        "from triton.language.extra.libdevice import tanh\n"
        "@triton.jit\n"
        "def kernel(out, x):\n"
        "    tl.store(out + 0, libdevice.tanh(x))\n"
        "    tl.store(out + 1, cuda.tanh(x))\n"
        "    tl.store(out + 2, hip.tanh(x))\n"
        "    tl.store(out + 3, tanh(x))\n"
        "    tl.store(out + 4, tl.extra.cuda.libdevice.tanh(x))\n"
    )
    out = np.zeros(5, np.float32)
    kernel[(1,)](out, 0.5)
    np.testing.assert_allclose(out, math.tanh(0.5), rtol=1e-6)


def test_bessel_functions_of_the_first_and_second_kind():
    x, order = np.linspace(0.3, 20, 9), np.full(9, 3, np.int32)
    cases = {
        f"{kind}{n}": (f"libdevice.{kind}{n}({{0}})", float, [x]) for kind in "jy" for n in "01"
    }
    cases |= {f"{kind}3": (f"libdevice.{kind}n({{0}}, {{1}})", float, [order, x]) for kind in "jy"}
    for (kind, n), got in evaluate(cases).items():
        reference = mp.besselj if kind == "j" else mp.bessely
        np.testing.assert_allclose(got, [float(reference(int(n), v)) for v in x], rtol=1e-12)
