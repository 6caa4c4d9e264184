"""Holds division by multiplication against exact arithmetic."""

import random

import numpy as np
import pytest
import triton
import triton.language as tl

LEAST, MOST = -(2**31), 2**31 - 1
NEAR_POWERS = [2**k + off for k in range(32) for off in (-129, -2, -1, 0, 1, 2) if 2**k + off > 0]


@triton.jit
def divide(N, D, Out, FACTOR: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    d = tl.load(D + tl.program_id(0)) * FACTOR
    # The difference looks to Triton as if it counted up.
    n = tl.load(N + at) if FACTOR == 1 else tl.load(N + at - tl.arange(0, BLOCK)) + at % BLOCK
    tl.store(Out + 2 * at, n // d)
    tl.store(Out + 2 * at + 1, n % d)


def truncated(n, d):
    quotient = np.abs(n) // np.abs(d) * np.sign(n) * np.sign(d)
    return quotient, n - quotient * d


def hard_dividends(divisors, rng):
    """A multiplier that is off shows at the greatest multiples of the divisor."""
    top = (MOST // np.abs(divisors) * np.abs(divisors))[:, None] + np.arange(-2, 2)
    fixed = np.tile([0, 1, -1, MOST, LEAST, LEAST + 1], (len(divisors), 1))
    near = divisors[:, None] + np.arange(-1, 2)
    random_ones = rng.integers(LEAST, MOST, (len(divisors), 12))
    return np.clip(np.hstack([top, -top, fixed, near, -near, random_ones]), LEAST, MOST)


@pytest.mark.parametrize("factor", [1, 4, 48])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_every_kind_of_divisor(dtype, factor, launch, configure, remarks):
    configure(always=True)
    rng = np.random.default_rng(0)
    spread = np.exp2(rng.uniform(0, 31, 50_000)).astype(np.int64)
    divisors = np.concatenate([np.arange(1, 5000), NEAR_POWERS, spread, [2**32, 2**32 + 3, 2**55]])
    divisors = np.concatenate([divisors, -divisors, np.array(NEAR_POWERS) // factor + 1])
    limits = np.iinfo(dtype)
    divisors = divisors[(divisors * factor >= limits.min) & (divisors * factor <= limits.max)]
    dividends = hard_dividends(divisors * factor, rng)
    if factor > 1:
        first = dividends[np.arange(len(divisors)), rng.integers(0, 32, len(divisors))]
        dividends = np.clip(first - 16, LEAST, MOST - 31)[:, None] + np.arange(32)
    if dtype is np.int32:
        dividends[divisors * factor == -1] |= 1  # The one quotient that overflows.
    out = np.zeros((*dividends.shape, 2), dtype)
    arrays = dividends.astype(np.int32), divisors.astype(dtype), out
    compiled = launch(divide, len(divisors), arrays, factor, 32)
    assert "this division is now a multiplication" in remarks(compiled)
    np.testing.assert_array_equal(
        out, np.stack(truncated(dividends, divisors[:, None] * factor), 2)
    )


@triton.jit(do_not_specialize=["first", "a", "b", "c"])
def take_apart(Out, first: tl.int32, a: tl.int64, b: tl.int64, c: tl.int64):
    lanes = tl.arange(0, 16)
    outer = (first + lanes) // a
    tl.store(Out + lanes, outer // b % c)
    tl.store(Out + 16 + lanes[None, :], outer[None, :] % b // c)
    tl.store(Out + 32 + lanes, outer * 2**20 // b)


def test_quotients_of_quotients_stay_in_32_bits(launch, configure, remarks):
    configure(always=True)
    rng, out = random.Random(0), np.zeros(48, np.int64)
    for _ in range(400):
        first = rng.choice([LEAST, -9, 0, MOST - 15, rng.randint(LEAST, MOST - 15)])
        a, b, c = (rng.choice([1, 1, 3, 55, 2**31, 2**40]) * rng.choice([1, -1]) for _ in range(3))
        compiled = launch(take_apart, 1, [out], first, a, b, c)
        outer = truncated(first + np.arange(16), a)[0]
        inner, rest = truncated(outer, b)
        expected = [truncated(inner, c)[1], truncated(rest, c)[0], truncated(outer * 2**20, b)[0]]
        np.testing.assert_array_equal(out, np.concatenate(expected), err_msg=f"{first, a, b, c}")
    assert any("may need more than 31 bits" in each for each in remarks(compiled))


@triton.jit
def unsigned(D, Out):
    lanes = tl.arange(0, 16).to(tl.uint32)
    d = tl.load(D + tl.program_id(0))
    tl.store(Out + tl.program_id(0) * 32 + lanes, lanes * 2**27 // d)
    tl.store(Out + tl.program_id(0) * 32 + 16 + lanes, lanes * 2**28 % d)


def test_unsigned_operands(launch, configure):
    configure(always=True)
    divisors = np.array([*NEAR_POWERS, 2**32 - 1], np.uint32)
    out, lanes = np.zeros((len(divisors), 2, 16), np.uint32), np.arange(16, dtype=np.uint32)
    launch(unsigned, len(divisors), [divisors, out])
    np.testing.assert_array_equal(out[:, 0], lanes * 2**27 // divisors[:, None])
    np.testing.assert_array_equal(out[:, 1], lanes * 2**28 % divisors[:, None])


@triton.jit(do_not_specialize=["first", "a", "b"])
def far_apart(Out, first: tl.int64, a: tl.int64, b: tl.int32):
    lanes = tl.arange(0, 16)
    tl.store(Out + lanes, (first + lanes) % a)
    tl.store(Out + 16 + lanes, (first + lanes) // a % b)


def test_a_dividend_of_64_bits_is_tested(launch, configure, remarks):
    configure(always=True)
    out = np.zeros(32, np.int64)
    for first in 0, -9, MOST - 15, MOST - 14, LEAST, LEAST - 1, 2**32 + 5, 2**62, -(2**62):
        for a in 1, -1, 55, 2**31, 2**33 + 1:
            compiled = launch(far_apart, 1, [out], first, a, 7)
            quotient, rest = truncated(first + np.arange(16), a)
            np.testing.assert_array_equal(out, [*rest, *truncated(quotient, 7)[1]])
    assert set(remarks(compiled)) >= {"this division is now a multiplication"}
    assert not any(each.startswith("still") for each in remarks(compiled))


@triton.jit(do_not_specialize=["part", "trips", "a"])
def in_parts(Out, part: tl.int64, trips, a: tl.int64):
    """A reduction that torch.compile has cut into parts indexes like this."""
    row, lanes = tl.arange(0, 4)[:, None], tl.arange(0, 16)[None, :]
    for start in range(0, trips * 16, 16):
        tl.store(Out + start * 4 + row * 16 + lanes, (start + lanes + row // 2 * part) // a % a)


def test_one_test_serves_all_the_trips(launch, configure, remarks):
    configure(always=True)
    out = np.zeros((3, 4, 16), np.int64)
    trip, row, lane = np.indices(out.shape)
    for part in 100, MOST - 47, MOST - 46, MOST - 20, LEAST, LEAST - 1, 2**40:
        compiled = launch(in_parts, 1, [out], part, 3, 55)
        expected = truncated(truncated(trip * 16 + lane + row // 2 * part, 55)[0], 55)[1]
        np.testing.assert_array_equal(out, expected)
    assert "this division is now a multiplication" in remarks(compiled)
    assert not any(each.startswith("still") for each in remarks(compiled))
