"""Each way in which an offset can be made gives its exact value, and each hash its old one."""

import itertools

import numpy as np
import pytest
import triton
import triton.language as tl
from offsets import SMALL, offsets_of

import triton_graft
import triton_graft_widen  # noqa: F401

A, B = 2**28 + 12345, 1000
DATA = [(index * 7919) % 97 + 3 for index in range(32)]
EXACT, HASHES = {}, {}

pytestmark = pytest.mark.filterwarnings("error::triton_graft.GraftWarning")


def exact(formula):
    def note(function):
        EXACT[function.__name__] = function, formula
        return function

    return note


def hashed(function):
    HASHES[function.__name__] = function
    return function


@exact(lambda i: i * 65536 * 65536 + 5 * 2**30)
@triton.jit
def constants_that_would_fold(i, a, b, Data):
    start = tl.zeros_like(i)
    for _ in tl.static_range(5):
        start += 2**30
    return i * 65536 * 65536 + start


@exact(lambda i: i * A + B)
@triton.jit
def cast_too_late(i, a, b, Data):
    return (i * a).to(tl.int64) + b


@exact(lambda i: -i * A + i * (2**30 + 1))
@triton.jit
def negative_and_odd_strides(i, a, b, Data):
    return -i * a + i * 1073741825


@exact(lambda i: DATA[i] * A + (i << 30 | 5) + ((i * A) ^ 1) + (i * A & ~15))
@triton.jit
def loaded_and_bits(i, a, b, Data):
    return tl.load(Data + i) * a + (i << 30 | 5) + ((i * a) ^ 1) + (i * a & -16)


@exact(lambda i: (i // 8 * A * 4 + i % 8) // B * 7 + (i // 8 * A * 4 + i % 8) % B)
@triton.jit
def coordinates(i, a, b, Data):
    flat = tl.program_id(0) * a * 4 + tl.arange(0, 8)
    return flat // b * 7 + flat % b


@exact(lambda i: DATA[i] * A // B + i * A % B + ((i * A + i) >> 1))
@triton.jit
def pages_and_rings(i, a, b, Data):
    return tl.load(Data + i) * a // b + i * a % b + ((i * a + i) >> 1)


@exact(lambda i: min(i * A, 20 * A) + max(i * A, B) + (i * A if i * A > 9 * A else 1))
@triton.jit
def clamped_and_chosen(i, a, b, Data):
    return tl.minimum(i * a, 20 * a) + tl.maximum(i * a, b) + tl.where(i * a > 9 * a, i * a, 1)


@exact(lambda i: i * A if i // 8 * A * 4 > 9 * A else i)
@triton.jit
def branch(i, a, b, Data):
    return i * a if tl.program_id(0) * a * 4 > 9 * a else i


@exact(lambda i: i + 19 * A + 20 * A + A)
@triton.jit
def counters(i, a, b, Data):
    last, carried, least = i, i, i
    for at in range(0, 20 * a, a):
        last = i + at
        carried += a
    for at in range(20 * a, 0, -(2**20)):
        least = tl.where(at >= 20 * a, at, least)
    return last + carried + least - i - 19 * a


@exact(lambda i: i + 2**31 - 2**29)
@triton.jit
def last_step_overflows(i, a, b, Data):
    last = i
    for at in range(0, 2**31 - 1 - b, 2**29):
        last = i + at
    return last


@exact(lambda i: i + 30 * A)
@triton.jit
def while_loop(i, a, b, Data):
    at = 0
    while at < 30 * a:
        at += a
    return i + at


@exact(
    lambda i: (
        sum(DATA[i // 8 * 8 : i + 1]) * A
        + sum(range(i // 8 * 8, i // 8 * 8 + 8)) * A
        + (i | 7) * A
        + (i ^ 7) * A
    )
)
@triton.jit
def across_lanes(i, a, b, Data):
    turned = tl.gather(i * a, 7 - tl.arange(0, 8), 0)
    return tl.cumsum(tl.load(Data + i) * a, 0) + tl.sum(i * a, 0) + tl.max(i * a, 0) + turned


@exact(lambda i: i * A)
@triton.jit
def shapes(i, a, b, Data):
    even, odd = tl.split(tl.reshape(i * a, 4, 2))
    return tl.reshape(tl.trans(tl.trans(tl.join(even, odd))), 8)


@exact(lambda i: (DATA[i] * A >> 1) + (i * 268447801 if i > 3 else 0) + i + 31 * A)
@triton.jit
def halved_and_searched(i, a, b, Data):
    low, high = 0, a * 32
    while low < high:
        middle = (low + high) // 2
        if middle < 31 * a:
            low = middle + 1
        else:
            high = middle
    return (tl.load(Data + i) * a >> 1) + tl.where(i > 3, i * 268447801, 0) + i + low


@triton.jit(noinline=True)
def scaled_down(x, factor, divisor):
    return x * factor // divisor


@triton.jit
def early(x, a):
    if x == 0:
        return 7
    return x * a * 8


@exact(lambda i: i + i // 8 * 8 * A // 2 + 2 * (i // 8 * A * 8 or 7))
@triton.jit
def helpers(i, a, b, Data):
    total = i + scaled_down(tl.program_id(0) * 8, a, 2)
    for _ in range(b // 500):
        total += early(tl.program_id(0), a)
    return total


@exact(lambda i: i * A + 3_000_000_000 + i * A - B)
@triton.jit
def unsigned(i, a, b, Data):
    return i.to(tl.uint32) * a + 3_000_000_000 + (i * a).to(tl.uint32) + (-b)


@exact(lambda i: i * A if 1 <= i <= B else 0)
@triton.jit
def unsigned_test_of_both_bounds(i, a, b, Data):
    return tl.where((i - 1).to(tl.uint32) < b, i * a, 0)


@pytest.mark.parametrize("name", EXACT)
def test_an_offset_has_its_exact_value(name):
    function, formula = EXACT[name]
    assert offsets_of(function, A, B, DATA) == [formula(i) for i in range(32)]


@triton.jit
def difference(i, a, b, Data):
    return (tl.load(Data + i + 1) - tl.load(Data + i)).to(tl.int32) * a


@triton.jit
def loaded_plus(i, a, b, Data):
    return tl.load(Data + i) * 4 + i


@triton.jit
def sentinel(i, a, b, Data):
    return tl.load(Data + i).to(tl.int32) * a


def test_loaded_unsigned_values_keep_their_meaning():
    data = [2**31 - 160 + 10 * i for i in range(33)]
    assert offsets_of(difference, A, B, data, dtype=np.uint32) == [10 * A] * 32
    expected = [4 * data[i] + i for i in range(32)]
    assert offsets_of(loaded_plus, A, B, data, dtype=np.uint32) == expected
    assert offsets_of(sentinel, A, B, [2**32 - 9] * 32, dtype=np.uint32) == [-9 * A] * 32


@hashed
@triton.jit
def multiplicative(i, a, b, Data):
    h = tl.load(Data + i).to(tl.uint32) * 2654435761
    return h % 1000 + (h >> 24) + (h & 255) + (h & (b - 1)) + (h.to(tl.uint64) * b >> 32)


@hashed
@triton.jit
def signed_with_repairs(i, a, b, Data):
    h = i * 1103515245 + 12345
    rest = h % b
    return tl.abs(h) % b + (rest + b) % b + tl.where(rest < 0, rest + b, rest) + rest


@hashed
@triton.jit
def murmur(i, a, b, Data):
    h = i.to(tl.uint32) + a
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = (h ^ (h >> 13)) * 0xC2B2AE35
    return (h ^ (h >> 16)) % b.to(tl.uint32)


@hashed
@triton.jit
def random_index(i, a, b, Data):
    return tl.randint(a, i).to(tl.uint32) % 77 + (tl.rand(a, i) * 10).to(tl.int32)


@hashed
@triton.jit
def remainder_spelled_out(i, a, b, Data):
    h = i.to(tl.uint32) * 2654435761
    return h - h // 1000 * 1000


@hashed
@triton.jit
def chosen_by_a_hash(i, a, b, Data):
    return tl.where(i * 1103515245 > a, i, 0)


@hashed
@triton.jit
def packed(i, a, b, Data):
    both = tl.load(Data + i).to(tl.int64) << 32 | i
    return both.to(tl.int32) % b + (tl.load(Data + i).to(tl.int8) * 5).to(tl.uint8)


@triton.jit
def factor_from_an_argument(i, a, b, Data):
    h = tl.load(Data + i) * a + 1
    return h.to(tl.uint32) % 9 + (h % b + b) % b + (h & 0x7FFFFFFF) % b + tl.abs(h // 7 % b)


@triton.jit
def rolling(i, a, b, Data):
    h = i
    for at in range(b // 50):
        h = h * 31 + tl.load(Data + at)
    return tl.abs(h) % b


@hashed
@triton.jit
def xorshift(i, a, b, Data):
    h = (i + a).to(tl.uint32)
    h ^= h << 13
    return (h >> 3) % 1000


@triton.jit
def fast_remainder(i, a, b, Data):
    h = (tl.load(Data + i) * a).to(tl.uint32)
    return h - (tl.umulhi(h, 0xCCCCCCCD) >> 2) * 5


@triton.jit
def shifts_and_sums(i, a, b, Data):
    h = i.to(tl.uint32)
    for _ in tl.static_range(8):
        h = (h << 5) + h + 7
    return h % 1000


@triton.jit
def field(i, a, b, Data):
    return (tl.load(Data + i) << 28 >> 28) + 8


def as_in_stock(function):
    with triton_graft.disabled("widen"):
        return offsets_of(function, A, B, DATA)


@pytest.mark.parametrize("name", HASHES)
def test_a_hash_finds_the_same_bucket_in_a_large_table(name):
    assert offsets_of(HASHES[name], A, B, DATA) == as_in_stock(HASHES[name])


@pytest.mark.parametrize(
    "function", [factor_from_an_argument, rolling, fast_remainder, shifts_and_sums, field]
)
def test_what_may_be_a_hash_wraps_and_gets_a_warning(function):
    with pytest.warns(triton_graft.GraftWarning, match="hash or a position") as caught:
        assert offsets_of(function, A, B, DATA) == as_in_stock(function)
    assert {each.filename for each in caught} == {__file__}


@triton.jit
def bucket_of_rows(i, a, b, Data):
    return (i.to(tl.uint32) * 2654435761 >> 24) * a + i


def test_the_row_of_a_bucket_is_a_position():
    expected = [(i * 2654435761 % 2**32 >> 24) * A + i for i in range(32)]
    assert offsets_of(bucket_of_rows, A, B) == expected


@triton.jit
def there_and_back(i, a, b, Data):
    return i * 1103515245 * -289805467


@triton.jit
def unsigned_step_back(i, a, b, Data):
    return i.to(tl.uint32) + 5 + tl.load(Data + i)


def test_a_small_table_does_not_mind_that_another_argument_is_large():
    found = offsets_of(unsigned_step_back, A, B, [2**32 - 5] * 32, table=SMALL, dtype=np.uint32)
    assert found == list(range(32))
    with pytest.warns(triton_graft.GraftWarning, match="looks like a hash"):
        assert offsets_of(there_and_back, A, B, table=SMALL) == list(range(32))


@triton.jit
def cut(i, a, b, Data):
    return (i.to(tl.int64) * a).to(tl.int32)


def test_a_cast_to_32_bits_is_kept_with_a_warning():
    with pytest.warns(triton_graft.GraftWarning, match="cuts an offset"):
        assert offsets_of(cut, A, B) == as_in_stock(cut)


def test_stock_triton_is_wrong_on_these():
    for function, formula in itertools.islice(EXACT.values(), 2):
        assert as_in_stock(function) != [formula(i) for i in range(32)]
