"""The rewrites, run on the CPU back end, which has none of the faults that they avoid."""

import itertools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from cases import BF16, E4M3, E5M2, same
from reproducers import fp8_rounding, negative_step

import triton_graft
import triton_graft_cpu
import triton_graft_errata
from triton_graft import kernel_data
from triton_graft_errata._catalogue import CATALOGUE

SPECIALS = [0.0, -0.0, 1.0, -1.0, 448.0, np.inf, -np.inf, np.nan, 1e-40, -1e-40, 6e-8, 3e38]


@pytest.fixture(scope="module", autouse=True)
def rewriting_on_the_cpu():
    plugin = Path(triton_graft_errata.__file__).with_name("liberrata.so")
    forced = triton_graft.register("forced", __name__, plugin=plugin)
    ids = [each.id for each in CATALOGUE.values() if each.at in ("ttir", "ttgir")]
    forced.add_pass("errata", at="ttir", options={"ids": ids})
    with triton_graft_cpu.active():
        yield
    forced.disable()


def rewritten(kernel):
    return list(kernel_data(kernel, "forced").get("found", {}))


@pytest.mark.cases(where=lambda erratum, case: case.on_cpu and case.hit)
def test_reproducer_gives_the_right_values(erratum, case):
    assert same(case.run_on_cpu(), case.want)


@triton.jit
def greater(a, b):
    return tl.maximum(a, b, tl.PropagateNan.ALL)


@triton.jit
def extremes(out, byte, xs, ys, BOUND: tl.constexpr):
    i = tl.arange(0, 1024)
    x, y = tl.load(xs + i), tl.load(ys + i)
    bound = tl.full([1024], BOUND, x.dtype)
    tl.store(out + i, greater(x, y))
    tl.store(out + 1024 + i, tl.minimum(x, y, tl.PropagateNan.ALL))
    tl.store(out + 2048 + i, greater(bound, x))
    tl.store(out + 3072 + i, tl.clamp(x, y, bound, tl.PropagateNan.ALL))
    tl.store(out + 4096 + i, tl.reduce(tl.join(x, y), 1, greater))
    tl.store(byte + i, x.to(tl.float32).to(tl.float8e5))


def ieee_maximum(x, y):
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


def ieee_minimum(x, y):
    return -ieee_maximum(-x, -y)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "dtype, bound",
    [
        (np.float32, 0.0),
        (np.float32, -1.0),
        (np.float16, 448.0),
        (np.float16, -0.0),
        (np.float64, np.inf),
    ],
)
def test_min_and_max_keep_nans_and_signed_zeros(dtype, bound):
    pairs = np.random.default_rng(1).normal(size=(1024, 2))
    pairs[: len(SPECIALS) ** 2] = list(itertools.product(SPECIALS, repeat=2))
    x, y = pairs.T.astype(dtype, order="C")
    out = np.zeros((5, 1024), dtype)
    kernel = extremes[(1,)](out, np.zeros(1024, E5M2), x, y, bound)
    assert "fp8-nan-minmax" in rewritten(kernel)
    x, y, bound = x.astype(np.float64), y.astype(np.float64), np.full(1024, bound)
    most = ieee_maximum(x, y)
    want = [most, ieee_minimum(x, y), ieee_maximum(bound, x), ieee_minimum(most, bound), most]
    assert same(out, np.stack(want))


@triton.jit
def convert(out, src):
    i = tl.arange(0, 4096)
    tl.store(out + i, tl.load(src + i).to(out.dtype.element_ty))


@pytest.mark.parametrize("dtype, finite", [(E5M2, 124), (E4M3, 127)])
def test_float64_is_rounded_to_fp8_once(dtype, finite):
    codes = np.arange(finite, dtype=np.uint8).view(dtype).astype(np.float64)
    random = np.random.default_rng(2)
    below = random.integers(finite - 1, size=4096)
    middle = (codes[below] + codes[below + 1]) / 2
    nudge = random.integers(-1, 2, 4096)
    x = middle * (1 + nudge * 2.0 ** random.integers(-52, -8, 4096))
    want = codes[below + np.where(nudge == 0, below % 2, nudge > 0)]
    x[:4], want[:4] = [0, 1e-300, 1e-42, np.nan], [0, 0, 0, np.nan]
    sign = np.where(np.arange(4096) % 3 == 1, -1.0, 1.0)
    out = np.zeros(4096, dtype)
    assert "fp64-conversion" in rewritten(convert[(1,)](out, x * sign))
    assert same(out, want * sign)


def test_loops_visit_what_python_would():
    least, most = -(2**31), 2**31 - 1
    bounds = [(0, least + 2**29, -(2**29)), (least, 5, -2), (most, most - 9, -4)]
    random = np.random.default_rng(3)
    for _ in range(200):
        start, stop = map(int, random.integers(-15, 15, 2) * 2 + 2)
        bounds.append((start, stop, int(random.choice([-7, -2, -1, 2, 5]))))
    for start, stop, step in bounds:
        out = np.full(64, 99, np.int32)
        negative_step.visit[(1,)](out, start, stop, step)
        assert out.tolist() == [*range(start, stop, step), *[99] * 64][:64]


@pytest.mark.parametrize(
    "wide, narrow", [(np.float16, E5M2), (BF16, E5M2), (np.float32, E5M2), (np.float32, E4M3)]
)
def test_rounding_to_fp8_finds_the_nearest(wide, narrow):
    halves = np.arange(2**16, dtype=np.uint16)
    x = halves.view(np.float16 if wide is np.float32 else wide)
    with np.errstate(invalid="ignore"):
        if wide is np.float32:
            bits = x.astype(wide).view(np.uint32)
            x = np.concatenate([bits, bits + 1, bits - 1, halves.astype(np.uint32) << 16]).view(
                wide
            )
        largest = float(ml_dtypes.finfo(narrow).max)
        want = np.clip(x.astype(np.float32), -largest, largest).astype(narrow)
    got = np.zeros(len(x), narrow)
    for part, source in zip(got.reshape(-1, 2**14), x.reshape(-1, 2**14)):
        kernel = fp8_rounding.kernel[(1,)](part, source, 2**14)
    assert rewritten(kernel) == ["fp8-rounding"]
    assert same(got, want)
