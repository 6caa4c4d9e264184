"""Checked mode follows undefined lanes and NaNs to where they matter, and no further."""

import contextlib
import random
import warnings

import numpy as np
import pytest
import triton
import triton.language as tl
from elementwise import define_kernel
from test_accesses import HAS_BLOCK_POINTERS

import triton_graft
from triton_graft_cpu import (
    DeviceAssertionError,
    NonFiniteError,
    OffsetWrapWarning,
    UndefinedValueError,
    UndefinedValueWarning,
)

pytestmark = pytest.mark.filterwarnings("ignore::triton_graft_cpu.OffsetWrapWarning")

HELPERS = """
@triton.jit
def affine(a, b, c, d):
    return a * c, b * c + d

@triton.jit(do_not_specialize=["n"])
def kernel(x, k, out, n):
    i = tl.arange(0, 16)
    on = i < n
    square = i[:, None] * 16 + i[None, :]
"""


def verdict(body, n=11, check=True):
    """Runs `body` on positive floats `x` and the integers `k`, which count from 1."""
    kernel = define_kernel(HELPERS + "".join(f"    {line}\n" for line in body.split("\n")))
    x, k = np.linspace(1, 2, 256, dtype=np.float32), np.arange(1, 257, dtype=np.int32)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", UndefinedValueWarning)
        try:
            kernel[(1,)](x, k, np.zeros(512, np.float32), n, cpu_check=check)
        except (UndefinedValueError, NonFiniteError):
            return "error"
    return "warning" if any(each.category is UndefinedValueWarning for each in seen) else "clean"


V, J = "v = tl.load(x + i, on)\n", "j = tl.load(k + i, on)\n"
ROWS = "a = tl.load(x + square, on[:, None])\nb = tl.load(x + square)\n"
DEPTH = "a = tl.load(x + square, on[None, :])\nb = tl.load(x + square, on[:, None], 0)\n"
MASKED = {
    "clean": [
        V + "tl.store(out + i, tl.exp(v) + 1, on)",
        V + "tl.store(out, tl.sum(tl.where(on, v, 0)))",
        V + "tl.store(out + i, tl.cumsum(v), on)",
        V + "tl.store(out + i, tl.associative_scan((v, v), 0, affine)[1], on)",
        V + "tl.store(out + i, tl.gather(v, i // 2, 0))",
        V + "tl.store(out + square, v[:, None] * v[None, :], on[:, None] & on[None, :])",
        V + "p, q = tl.split(tl.join(v, i * 1.0))\ntl.store(out + i, q)",
        V + "w = i * 1.0\nfor _ in range(n + 1):\n    v, w = w, v\ntl.store(out + i, w)",
        J + "tl.store(out, tl.sum((on & (j == 0)).to(tl.int32)))",
        J + "tl.store(out, tl.sum(((i >= n) | (j == 0)).to(tl.int32)))",
        J + "tl.store(out, tl.sum(j * on.to(tl.int32)))",
        J + "tl.store(out + j, 1.0, on)",
        J + "tl.store(out + i, tl.load(x + j, on & (j > 0), 0))",
        ROWS + "tl.store(out + square, tl.dot(a, b), on[:, None])",
        ROWS + "tl.store(out + square, tl.dot(b, tl.trans(a)), on[None, :])",
        ROWS + "tl.store(out + i, tl.max(a, 1), on)",
        "tl.store(out + i, tl.atomic_add(k + i, 1, on), on)",
    ],
    "warning": [
        V + "tl.store(out, tl.sum(v))",
        V + "tl.store(out, tl.sum(tl.exp(v) * on.to(tl.float32)))",
        V + "tl.store(out, tl.max(v))",
        V + "tl.store(out, tl.max(tl.where(on, 0.0, v)))",
        V + "tl.store(out, tl.argmax(v, 0))",
        V + "tl.store(out + i, tl.cumsum(v, reverse=True), on)",
        V + "s = i * 1.0\nfor _ in range(n):\n    s += v\ntl.store(out, tl.sum(s))",
        V + "tl.atomic_add(out + i, v)",
        J + "tl.store(out + i, tl.load(x + j), on)",
        J + "tl.store(out + i, 1.0, j > 0)",
        "for t in range(tl.load(k, n < 0)):\n    tl.store(out + t, 1.0)",
        DEPTH + "tl.store(out + square, tl.dot(a, b))",
        ROWS + "tl.store(out + square, tl.dot(a, b))",
        ROWS + "tl.store(out + i, tl.sum(tl.dot(b, tl.trans(a)), 1))",
        DEPTH + "tl.store(out + square, tl.dot(tl.exp(a), b))",
    ],
    "error": [
        V + "tl.store(out + i, v)",
        V + "tl.store(out, tl.sum(tl.exp(v)))",
        V + "tl.store(out, tl.sum(v - tl.sum(v) / n))",
        V + "tl.store(out, tl.min(v))",
        V + "tl.store(out, tl.argmin(v, 0))",
        V + "tl.store(out + i, tl.gather(v, 15 - i, 0), on)",
        V + "w = i * 1.0\nfor _ in range(n):\n    v, w = w, v\ntl.store(out + i, w)",
        V + "w = i * 1.0\nwhile n > 0:\n    w, n = v, n - 1\ntl.store(out + i, w)",
        J + "tl.store(out, tl.sum((j == 0).to(tl.int32)))",
        J + "tl.store(out + j, 1.0)",
        J + "tl.store(out + i, 1.0, j >= 0)",
        J + "tl.store(out + i, tl.load(x + j))",
        J + "tl.store(out + i, tl.histogram(j, 16))",
        "if tl.load(k, n < 0) == 0:\n    tl.store(out, 1.0)",
        "if tl.load(k, n < 0) == 0:\n    return\ntl.store(out, 1.0)",
        DEPTH + "tl.store(out + square, tl.dot(tl.exp(a), b + 1))",
        # The scores of keys that are masked off join a softmax's denominator.
        ROWS + "tl.store(out + i, tl.sum(tl.exp(tl.dot(b, tl.trans(a)) / 64), 1))",
        ROWS + "tl.store(out, tl.sum(tl.exp(tl.sum(a * b, 1) / 64)))",
        "tl.store(out + i, tl.atomic_add(k + i, 1, on))",
    ],
}


def cases(table):
    return [(body, expected) for expected, bodies in table.items() for body in bodies]


@pytest.mark.parametrize(("body", "expected"), cases(MASKED))
def test_masked_lanes(body, expected):
    assert verdict(body) == expected


def test_padding_that_is_sorted_to_the_front_is_reported():
    # Some releases sort by sums, which makes it a warning.
    assert verdict(V + "tl.store(out + i, tl.sort(v), on)") != "clean"


#: Each gives a block of 16x16 that is NaN exactly where it depends on a NaN.
STEPS = [
    "a * b - a",
    "tl.trans(a)",
    "tl.where(square % {n} < 2, a, b)",
    "tl.where((i < {n})[:, None], a, 1.0)",
    "tl.where(on[None, :], a, 0.0)",
    "tl.sum(a, 1)[:, None] / 16 + b",
    "tl.cumsum(a, 0) / 16",
    "tl.cumsum(a, 1, reverse=True) / 16",
    "tl.dot(a, b) / 16",
    "tl.gather(a, square % {n}, 1)",
    "tl.reshape(tl.permute(tl.reshape(a, [4, 16, 4]), [1, 0, 2]), [16, 16])",
    "tl.sin(a)",
]


@pytest.mark.parametrize("seed", range(16))
def test_a_lane_is_reported_exactly_if_a_nan_in_its_place_would_be_stored(seed):
    draw = random.Random(seed)
    body = ["b = tl.load(x + square)", "a = tl.load(x + square, square < n * 23{other})"]
    for step in draw.choices(STEPS, k=4):
        loop = draw.choice(["", "", "for _ in range(n // 5):\n        "])
        body.append(f"{loop}a, b = {step.format(n=draw.randint(3, 16))}, {draw.choice('abb')}")
    body.append("tl.store(out + square, a, square == tl.load(k))")
    text = HELPERS + "".join(f"    {line}\n" for line in body)
    checked, filled = (define_kernel(text.format(other=each)) for each in ("", ", float('nan')"))
    x = np.linspace(0.1, 1, 256, dtype=np.float32)
    for lane in range(0, 256, 5):
        out = np.zeros_like(x)
        arguments = x, np.int32([lane]), out, 11
        filled[(1,)](*arguments)
        is_reached = np.isnan(out).any()
        with warnings.catch_warnings():
            warnings.simplefilter("error", UndefinedValueWarning)
            reports = UndefinedValueError, UndefinedValueWarning
            with pytest.raises(reports) if is_reached else contextlib.nullcontext():
                checked[(1,)](*arguments, cpu_check=True)


def test_a_full_block_has_no_undefined_lanes():
    assert verdict(V + "tl.store(out, tl.sum(tl.exp(v)))", n=16) == "clean"


@pytest.mark.only_if(HAS_BLOCK_POINTERS, reason="this Triton has no block pointers")
def test_a_block_pointer_pads_with_zeros():
    pointer = "p = tl.make_block_ptr(x, [n], [1], [0], [16], [0])\n"
    assert verdict(pointer + "tl.store(out + i, tl.load(p, boundary_check=[0]))") == "clean"


Z = "z = tl.load(k + i, on, 0)\n"
CLAIMS = {
    "clean": [
        Z + "tl.store(out + i, 100 // z, on)",
        Z + "tl.store(out + i, tl.where(z != 0, 100 % z, 0))",
        "tl.store(out + i, i // (n - 11), i < n - 11)",
        "tl.store(out, tl.where(n > 11, 5 // (n - 11), 0))",
        "tl.assume(n > 10)",
        "tl.store(out, tl.load(x + tl.multiple_of(n + 5, 16)))",
        "tl.store(out + tl.max_contiguous(tl.multiple_of(i + n + 5, 16), 16), 1.0)",
        "tl.store(out + tl.max_contiguous(i % (n - 3), 8), 1.0)",
        "tl.store(out + i, tl.max_constancy(i // (n - 7), 4))",
        "tl.store(tl.multiple_of(out + square, [16, 16]), 1.0)",
        # As in Triton's tutorials, the hint is false only in lanes that are dropped.
        "r = tl.max_contiguous(tl.multiple_of(i % n, 16), 16)\n"
        "a = tl.load(x + r[:, None] * 16 + i[None, :])\n"
        "tl.store(out + square, tl.dot(a, tl.load(x + square)), on[:, None])",
        "for t in range(0, n, 4):\n    tl.store(tl.multiple_of(out, 4) + tl.multiple_of(t, 4), 1)",
    ],
    "warning": [
        "tl.store(out + tl.multiple_of(n, 8), 1.0)",
        "for t in range(0, n, 2):\n    t = tl.multiple_of(t, 4)\n    tl.store(out + t, 1.0)",
    ],
    "error": [
        Z + "tl.store(out + i, 100 // z)",
        Z + "tl.store(out, tl.sum(100 % z))",
        "tl.store(out + i, tl.load(x + i % (n - 11)), n < 0)\ntl.store(out, 5 // (n - 11))",
        "tl.store(out + i, tl.where(n < 0, tl.load(x + i % (n - 11)), 0))",
        "if 5 // (n - 11) > 2:\n    tl.store(out, 1.0)",
        "tl.assume(n > 11)",
        "tl.store(out, tl.load(x + tl.multiple_of(n + 1, 8)))",
        "tl.store(out + tl.multiple_of(i + n, 16), 1.0)",
        "tl.store(out + i, tl.load(x + tl.max_contiguous(i % n, 16)))",
        "tl.store(out + i, tl.max_constancy(i // n, 4))",
        "tl.store(tl.multiple_of(out + square + n, [1, 16]), 1.0)",
        "tl.store(out + tl.max_contiguous(square, [16, 1]), 1.0)",
    ],
}


@pytest.mark.parametrize(("body", "expected"), cases(CLAIMS))
def test_divisions_hints_and_assumptions(body, expected):
    assert verdict(body) == expected


W = "w = tl.load(x + i, on, 0)\n"
NAN = {
    "clean": [
        W + "tl.store(out + i, w / w, on)",
        W + "tl.store(out + i, 1 / (1 + tl.exp(w * 1000)))",
        "w = tl.load(x + i, on, -float('inf'))\ntl.store(out + i, w - tl.max(w))",
    ],
    "error": [
        W + "tl.store(out, tl.sum(w / w))",
        W + "tl.store(out + i, (w * 1e5).to(tl.float16))",
        W + "tl.store(out, tl.sum(w * 1e38))",
        W + "tl.store(k + i, tl.log(w).to(tl.int32))",
        "a = tl.load(x + square) * 1e19\ntl.store(out + square, tl.dot(a, a))",
        "w = tl.load(x + i, n < 0, -float('inf'))\ntl.store(out + i, w - tl.max(w))",
    ],
}


@pytest.mark.parametrize(("body", "expected"), cases(NAN))
def test_nan_and_infinity(body, expected):
    assert verdict(body, check="nan") == expected


@triton.jit
def put(out, values):
    tl.store(out + tl.arange(0, 4)[:, None] * 8 + tl.arange(0, 8)[None, :], values)


@triton.jit
def copy_rows(x, out, n):
    for row in range(0, 12, 4):
        rows = tl.program_id(0) * 12 + row + tl.arange(0, 4)
        values = tl.load(x + rows[:, None] * 8 + tl.arange(0, 8)[None, :], (rows < n)[:, None])
        put(out + (tl.program_id(0) * 12 + row) * 8, tl.log(values) + 1)


def line_of(function, text):
    lines = function.src.split("\n")
    return function.fn.__code__.co_firstlineno + 1 + [text in line for line in lines].index(True)


def test_a_report_has_the_line_its_callers_the_program_the_lane_and_the_trip():
    x = np.ones((24, 8), np.float32)
    with pytest.raises(UndefinedValueError) as caught:
        copy_rows[(2,)](x, x.copy(), 22, cpu_check=True)
    assert str(caught.value).replace(__file__, "").split("\n    ") == [
        f":{line_of(put, 'store')}: in copy_rows, program (1, 0, 0): a masked-off lane of the "
        f"load at :{line_of(copy_rows, 'load')}, which has no `other`, reaches a store",
        "in lane (2, 0)",
        f"called from :{line_of(copy_rows, 'put(')}",
        f"on trip 2 of the loop at :{line_of(copy_rows, 'for')}",
    ]


def test_the_first_nan_is_found_only_on_request(monkeypatch):
    x = np.ones((24, 8), np.float32)
    x[5, 3] = -1
    copy_rows[(2,)](x, x.copy(), 24, cpu_check=True)
    monkeypatch.setenv("GRAFT_CPU_CHECK", "NaN")
    with pytest.raises(NonFiniteError, match=r"(?s)`log` at .*a NaN is stored.*\(1, 3\).*trip 1"):
        copy_rows[(2,)](x, x.copy(), 24)


def test_a_check_can_be_dropped_and_a_wrong_name_is_refused():
    body = V + "tl.store(out + i, v)"
    assert verdict(body, check="-masks") == verdict(body, check="-all,hints") == "clean"
    assert verdict(body, check="-all, masks") == "error"
    with pytest.raises(triton_graft.GraftError, match="no check 'mask'.* masks, hints"):
        verdict(body, check="mask")


def test_assertions_hold_without_debug_but_sums_may_wrap():
    @triton.jit
    def kernel(x):
        values = tl.load(x + tl.arange(0, 8))
        tl.device_assert(values * 2**30 * 4 + values < 5, "too large")

    kernel[(1,)](np.full(8, 4, np.int32), cpu_check=True)
    kernel[(1,)](np.arange(8, dtype=np.int32), cpu_check="-asserts")
    with pytest.raises(DeviceAssertionError, match=r"too large\n    in lane 5"):
        kernel[(1,)](np.arange(8, dtype=np.int32), cpu_check=True)


@pytest.mark.parametrize(
    ("offset", "message"),
    [
        ("tl.load(k + i) * n", r"a loaded index \* 11 .* 'x'.* index 195225787,.*`widen`"),
        ("tl.load(k) * 16 + i", r"a loaded index \* 16"),
        ("tl.program_id(0) // 2 * n + i", r"an index made from a program id \* 11"),
        ("t * n + i", r"a loop's counter \* 11"),
        ("tl.load(k + i).to(tl.int64) * n", None),
        ("tl.load(k + i)", None),
        ("tl.program_id(0) * 16 + i", None),
    ],
)
def test_an_offset_that_would_wrap_is_reported_once_for_its_line(offset, message):
    loop = f"    for t in range(n):\n        tl.store(out + i, tl.load(x + ({offset})))\n"
    kernel = define_kernel(HELPERS + loop)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for dtype in (np.float32, np.float32, np.int32):
            kernel[(1,)](
                np.ones(256, dtype), np.ones(16, np.int32), np.ones(16), 11, cpu_check=True
            )
    assert [each.category for each in seen] == [OffsetWrapWarning] * bool(message)
    if message:
        with pytest.warns(OffsetWrapWarning, match=message):
            warnings.warn(seen[0].message, stacklevel=1)
