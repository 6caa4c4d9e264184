"""Kernels that take one flat index apart with `//` and `%`, as torch.compile's do."""

import numpy as np
import pytest
import triton
import triton.language as tl
from elementwise import define_kernel
from random_kernels.case import scratch_spoiler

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
    assert "in short segments" in kernel.asm["loops"]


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


def test_division_of_64_bits_is_exact_whether_or_not_32_would_do():
    divisors = np.array([1, 3, 1000, 2**31 - 1, 2**31, 2**40 + 1, -1, -7])[:, None]
    x = RANDOM.integers(0, 2**31, (len(divisors), 256))
    x[:, 100:104], x[:, 200] = [2**31, 2**62 + 5, -(2**40), 2**32 + 1], -9
    divide[(len(x),)](x, divisors, out := np.zeros_like(x), 256)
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


@triton.jit(do_not_specialize=["start", "n"])
def two_periods(x, out, start, n, PERIOD: tl.constexpr):
    i = start + tl.arange(0, 256)
    tl.store(out + i, tl.load(x + i % PERIOD + i // n * PERIOD))
    tl.store(out + 512 + i, tl.load(x + i // PERIOD + i % n))


@pytest.mark.parametrize("period", [8, 16, 24])
def test_a_constant_period_beside_one_that_is_known_at_run_time(period):
    for start, n in [(0, 128), (8, 64), (3, 50)]:
        two_periods[(1,)](np.arange(512), out := np.zeros((2, 512), int), start, n, period)
        i = start + np.arange(256)
        assert np.array_equal(out[:, i], [i % period + i // n * period, i // period + i % n])


@triton.jit
def divide_by_a_buffer(x, out):
    i = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    period = tl.full((32, 32), 100, tl.int32)
    whole = tl.load(x + i % period)
    tl.store(out + 1024 + i, tl.gather(period, i % 32, 1) + tl.gather(whole, i % 32, 1))
    tl.store(out + i, whole)


@triton.jit
def cancel_a_buffer(x, out):
    i = tl.arange(0, 1024)
    first = tl.load(x + i)
    second = tl.load(x + first)
    tl.store(
        out + i, tl.load(x + (second + i - second) % 100) + first - tl.cumsum(first * 0 + 1) + 1
    )


@pytest.mark.parametrize("kernel", [divide_by_a_buffer, cancel_a_buffer])
def test_no_address_depends_on_what_was_in_scratch_memory(kernel):
    spoiler, junk = scratch_spoiler()
    for contents in junk:
        spoiler[1, 1, 1](contents, np.zeros(4, np.int32))
        kernel[(1,)](np.arange(1024, dtype=np.int32), out := np.zeros(2048, np.int32))
        assert np.array_equal(out[:1024], np.arange(1024) % 100)


LINKS = {
    "i // n + i % n": lambda i: i // 100 + i % 100,
    "(i % 50 + 3 * (i // 64)) % n": lambda i: (i % 50 + 3 * (i // 64)) % 100,
    "((i & 63) + (i >> 5)) + 1": lambda i: (i & 63) + (i >> 5) + 1,
    "(i + tl.reshape(tl.reshape(i, (4, 32)) + 1, (128,))) & 127": lambda i: (2 * i + 1) & 127,
    "i ^ tl.reshape(tl.trans(tl.reshape(i, (2, 64))), (128,))": lambda i: (
        i ^ i.reshape(2, 64).T.ravel()
    ),
}


@pytest.mark.parametrize("link", LINKS)
def test_a_long_chain_of_shared_indices_compiles(link):
    """Following each use on its own would take 2**40 steps."""
    kernel = define_kernel(
        "@triton.jit\n"
        "def kernel(x, out, n):\n"
        "    i = tl.arange(0, 128)\n"
        "    for _ in tl.static_range(40):\n"
        f"        i = {link}\n"
        "    tl.store(out + tl.arange(0, 128), tl.load(x + i))\n"
    )
    kernel[(1,)](np.arange(128), out := np.zeros(128, int), 100)
    expected = np.arange(128)
    for _ in range(40):
        expected = LINKS[link](expected)
    assert np.array_equal(out, expected)


@triton.jit
def repeat_in_place(x, PERIOD: tl.constexpr):
    i = tl.arange(0, 32)
    tl.store(x + 1 + i, tl.load(x + i % PERIOD))


@pytest.mark.parametrize("dtype, period", [(np.int32, 17), (np.int16, 7), (np.int8, 31)])
def test_one_vector_in_segments_is_loaded_before_it_is_stored(dtype, period):
    x = np.arange(33, dtype=dtype)
    repeat_in_place[(1,)](x, period)
    np.testing.assert_array_equal(x[1:], np.arange(32) % period)
