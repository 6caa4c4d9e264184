"""Kernels that take one flat index apart with `//` and `%`, as torch.compile's do."""

import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

RANDOM = np.random.default_rng(0)
#: Below a vector, about one, about a block, and above it.
WIDTHS = [3, 15, 16, 17, 50, 255, 700]


@triton.jit
def concatenate(a, b, out, n, left, right):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    row, column = i // (left + right), i % (left + right)
    x = tl.load(a + row * left + column, (i < n) & (column < left))
    y = tl.load(b + row * right + column - left, (i < n) & (column >= left))
    tl.store(out + i, tl.where(column < left, x, y), i < n)


@pytest.mark.parametrize("left", WIDTHS)
@pytest.mark.parametrize("right", [2, 37])
def test_concatenate(left, right):
    a, b = RANDOM.random((9, left), np.float32), RANDOM.random((9, right), np.float32)
    out = np.zeros((10, left + right), np.float32)
    n = a.size + b.size
    kernel = concatenate[(triton.cdiv(n, 256),)](a, b, out, n, left, right)
    assert np.array_equal(out[:9], np.hstack([a, b])) and not out[9].any()
    assert "in segments" in kernel.asm["loops"]


@triton.jit
def add_bias(x, bias, out, n, width):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(bias + i % width, i < n), i < n)


@pytest.mark.parametrize("width", WIDTHS)
def test_an_update_in_place_is_made_once(width):
    x, bias = RANDOM.random((7, width), np.float32), RANDOM.random(width, np.float32)
    expected = x + bias
    add_bias[(triton.cdiv(x.size, 256),)](x, bias, x, x.size, width)
    assert np.array_equal(x, expected)


@triton.jit
def accumulate(bias, out, width):
    i = tl.arange(0, 256)
    total = tl.zeros((256,), tl.float32)
    for trip in range(3):
        total += tl.load(bias + (i + trip) % width)
    tl.store(out + i, total)


@pytest.mark.parametrize("width", WIDTHS)
def test_a_carried_block_is_updated_once(width):
    bias, out = np.arange(width, dtype=np.float32), np.zeros(256, np.float32)
    accumulate[(1,)](bias, out, width)
    assert np.array_equal(out, sum((np.arange(256) + trip) % width for trip in range(3)))


@triton.jit
def scale_groups(x, scales, out, size):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 16)[None, :]
    group = rows // size
    scale = tl.abs(tl.load(scales + group)) * 2 + 1
    block = tl.load(x + group[:, None] * 16 + columns)
    tl.store(out + rows[:, None] * 16 + columns, block * scale[:, None])


def test_a_quotient_indexes_both_a_line_and_a_block():
    x, scales = RANDOM.random((7, 16), np.float32), np.arange(7, dtype=np.float32)
    scale_groups[(4,)](x, scales, out := np.zeros((256, 16), np.float32), 40)
    assert np.array_equal(out, (x * (scales[:, None] * 2 + 1))[np.arange(256) // 40])


@triton.jit
def cancelled_load(x, out, width):
    i, loaded = tl.arange(0, 256), tl.load(x + tl.arange(0, 256))
    tl.store(out + i, (loaded + i + 1 - loaded) % width)


def test_a_load_may_cancel_out_of_an_index():
    cancelled_load[(1,)](np.arange(256, dtype=np.int32), out := np.zeros(256, np.int32), 50)
    assert np.array_equal(out, (np.arange(256) + 1) % 50)


@triton.jit
def divide(x, divisors, out, N: tl.constexpr):
    i = tl.arange(0, N)
    divisor = tl.load(divisors + tl.program_id(0))
    tl.store(out + tl.program_id(0) * N + i, tl.load(x + tl.program_id(0) * N + i) // divisor)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int16])
def test_division_by_a_scalar_is_exact_around_each_multiple(dtype):
    limits = np.iinfo(dtype)
    divisors = RANDOM.integers(limits.min, limits.max, 2000) >> RANDOM.integers(
        0, limits.bits, 2000
    )
    divisors = np.append(divisors[abs(divisors) > 1], [1, limits.max])[:, None]
    x = RANDOM.integers(limits.min, limits.max, (len(divisors), 256)) // divisors * divisors
    x = (x + RANDOM.integers(-1, 2, x.shape)).clip(limits.min, limits.max)
    x[:, :2] = limits.min, limits.max
    divide[(len(x),)](x.astype(dtype), divisors.astype(dtype), out := np.zeros(x.shape, dtype), 256)
    assert np.array_equal(out, (x - np.fmod(x, divisors)) // divisors)


@triton.jit
def dequantize(packed, scales, out, start, n, group, PER_WORD: tl.constexpr):
    rows, k = tl.arange(0, 4)[:, None], (start + tl.arange(0, 256))[None, :]
    words = tl.load(packed + rows * 512 + k // PER_WORD, k < n)
    scale = tl.load(scales + rows * 512 + k // group, k < n)
    tl.store(out + rows * 512 + k, ((words >> k % PER_WORD * 2) & 3) * scale, k < n)


@pytest.mark.parametrize("per_word", [2, 8, 16])
@pytest.mark.parametrize(
    "start, n, group", [(0, 256, 64), (32, 250, 32), (3, 259, 64), (0, 256, 50)]
)
def test_packed_weights(per_word, start, n, group):
    packed = RANDOM.integers(0, 2**31, (4, 512), np.int32)
    scales, out = RANDOM.integers(1, 99, (4, 512), np.int32), np.zeros((4, 512), np.int32)
    kernel = dequantize[(1,)](packed, scales, out, start, n, group, per_word)
    k = np.arange(512)
    expected = ((packed[:, k // per_word] >> k % per_word * 2) & 3) * scales[:, k // group]
    assert np.array_equal(out, expected * ((k >= start) & (k < n)))
    assert "repeated" in kernel.asm["loops"]
