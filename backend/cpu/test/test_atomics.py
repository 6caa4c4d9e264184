"""Atomics that each thread queues, and applies under a lock."""

import itertools
import mmap
import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

RANDOM = np.random.default_rng(0)


def is_deferred(kernel):
    return "graft_queue" in kernel.asm["llir"] and "graft_apply" not in kernel.asm["llir"]


@triton.jit
def scatter_add(out, indices, values):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.atomic_add(out + tl.load(indices + i), tl.load(values + i))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_totals(dtype):
    for size, row in itertools.product([1, 1000, 300_000], [1, 5, 256]):
        indices = RANDOM.integers(0, size, 256 * 200)
        indices = (indices[::row, None] + np.arange(row)).ravel() % size
        values = RANDOM.integers(-9, 9, len(indices)).astype(dtype)
        out = np.ones(size, dtype)
        assert is_deferred(scatter_add[(200,)](out, indices, values))
        assert np.array_equal(out, 1 + np.bincount(indices, values, size))


@triton.jit
def update_rows(table, ids, values, width, OP: tl.constexpr, BLOCK: tl.constexpr):
    i, j = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None], tl.arange(0, BLOCK)[None, :]
    pointers = table + tl.load(ids + i) * width + j
    OP(pointers, tl.load(values + i * width + j, j < width), j < width)


@pytest.mark.parametrize(
    "op, reference, dtype, width",
    [
        (tl.atomic_add, np.add, np.float32, 3000),
        (tl.atomic_add, np.add, np.float16, 100),
        pytest.param(
            *(tl.atomic_add, np.add, ml_dtypes.bfloat16, 77),
            marks=pytest.mark.only_if(
                hasattr(tl, "make_tensor_descriptor"), reason="this Triton has no bf16 atomics"
            ),
        ),
        (tl.atomic_max, np.maximum, np.float32, 100),
        (tl.atomic_min, np.minimum, np.int64, 7),
        (tl.atomic_or, np.bitwise_or, np.int32, 50),
    ],
)
def test_rows_of_a_large_table(op, reference, dtype, width):
    table = RANDOM.integers(-3, 4, (400_000 // width, width)).astype(dtype)
    ids = RANDOM.integers(0, len(table), 4 * (len(table) // 2))
    values, expected = RANDOM.integers(-5, 6, (len(ids), width)).astype(dtype), table.copy()
    reference.at(expected, ids, values)
    block = triton.next_power_of_2(width)
    assert is_deferred(update_rows[(len(ids) // 4,)](table, ids, values, width, op, block))
    assert np.array_equal(table, expected)


@triton.jit
def add_ones(out, seen, DIRECT: tl.constexpr):
    old = tl.atomic_add(out + tl.arange(0, 256), 1.0)
    if DIRECT:
        tl.store(seen + tl.arange(0, 256), old)


def test_queued_and_direct_atomics_of_two_launches_lose_nothing():
    def launch(turn):
        add_ones[(200 if turn % 2 else 4000,)](out, np.empty_like(out), turn % 2)

    out = np.zeros(256, np.float32)
    launch(0), launch(1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(launch, range(100)))
    assert (out == 51 * 4200).all()


def test_two_processes_that_share_memory_lose_nothing():
    out = np.frombuffer(mmap.mmap(-1, 1024, mmap.MAP_SHARED), np.float32)
    assert is_deferred(add_ones[(1,)](out, out, False))
    child = os.fork()
    try:
        add_ones[(20_000,)](out, out, False)
    finally:
        if child == 0:
            os._exit(0)
    os.waitpid(child, 0)
    assert (out == 40_001).all()


def test_launches_from_several_threads_lose_nothing():
    indices, values = np.arange(256 * 64) % 300, np.ones(256 * 64, np.float32)
    out = np.zeros(300, np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: scatter_add[(64,)](out, indices, values), range(100)))
    assert np.array_equal(out, 100 * np.bincount(indices))


@triton.jit
def count_and_add(count, total):
    tl.atomic_add(count, 1)
    tl.atomic_add(total, 0.5)


def test_neighbours_of_other_types_keep_their_bits():
    signalling_nan = 0x7F800001
    words = np.array([signalling_nan, 0, 0, signalling_nan], np.int32)
    count_and_add[(1000,)](words[2:], words[1:].view(np.float32))
    assert words.tolist() == [signalling_nan, np.float32(500).view(np.int32), 1000, signalling_nan]


@triton.jit
def add_then_read(counter, alias, seen, WHERE: tl.constexpr):
    if WHERE == "loop":
        for _ in range(2):
            tl.store(seen, tl.load(alias))
            tl.atomic_add(counter, 1)
    else:
        if tl.program_id(0) == 0:
            tl.atomic_add(counter, 1)
        if WHERE == "past a return":
            if tl.program_id(0) > 0:
                return
        tl.store(seen, tl.load(alias))


@pytest.mark.parametrize("where", ["after", "loop", "past a return"])
def test_a_program_sees_its_own_addition(where):
    counter, seen = np.zeros(1, np.int32), np.zeros(1, np.int32)
    assert not is_deferred(add_then_read[(1,)](counter, counter, seen, where))
    assert seen == 1


@triton.jit
def wait_then_signal(turn):
    while tl.load(turn, volatile=True) < tl.program_id(0):
        pass
    tl.atomic_add(turn, 1)


def test_an_addition_that_is_waited_for_is_made_at_once():
    assert not is_deferred(wait_then_signal[(20,)](turn := np.zeros(1, np.int32)))
    assert turn == 20


@triton.jit
def add_in_turn(out, addends, COUNT: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    scale = tl.load(addends + tl.program_id(0) * N + i)
    for turn in range(COUNT):
        tl.atomic_add(out + i, scale * (turn % 7 - 2))


def rounding_floats(dtype, *shape):
    return (RANDOM.standard_normal(shape) * 10.0 ** RANDOM.integers(-4, 5, shape)).astype(dtype)


def added_in_order(total, scales, turns):
    for scale, turn in zip(scales, turns):
        total = total + scale * total.dtype.type(turn % 7 - 2)
    return total


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n, start", [(1, 0), (64, 0), (64, 1)])
def test_floats_are_added_in_a_programs_own_order(dtype, n, start):
    out, addends = rounding_floats(dtype, start + n)[start:], rounding_floats(dtype, n)
    expected = added_in_order(out, [addends] * 50, range(50))
    assert is_deferred(add_in_turn[(1,)](out, addends, 50, n, enable_fp_fusion=False))
    assert np.array_equal(out, expected)


def test_each_sum_is_that_of_some_order_of_the_additions():
    out, addends = rounding_floats(np.float32, 1024), rounding_floats(np.float32, 3, 1024)
    possible = [
        added_in_order(out, addends[list(order)], [order[:k].count(p) for k, p in enumerate(order)])
        for order in set(itertools.permutations([0, 0, 1, 1, 2, 2]))
    ]
    add_in_turn[(3,)](out, addends, 2, 1024)
    assert (out == possible).any(0).all()


@triton.jit
def add_as_two_types(floats, integers):
    tl.atomic_add(floats, 1.0)
    tl.atomic_add(integers, 1 << 23)
    tl.atomic_add(floats, 3.0)


def test_additions_of_two_types_to_one_address_keep_their_order():
    add_as_two_types[(1,)](x := np.ones(1, np.float32), x.view(np.int32))
    assert x == (1 + 1) * 2 + 3


@triton.jit
def add_quotients(out, indices, x, divisor):
    i = tl.arange(0, 64)
    tl.atomic_add(out + tl.load(indices + i), tl.load(x + i) // divisor)


def test_a_value_that_is_divided_lane_by_lane():
    out, indices = np.zeros(8, np.int64), RANDOM.integers(8, size=64)
    x = RANDOM.integers(2**40, size=64)
    add_quotients[(1,)](out, indices, x, 3)
    np.testing.assert_array_equal(out, np.bincount(indices, x // 3, 8))


@triton.jit
def add_then_signal(data, flag, trips, SEM: tl.constexpr, FLAGS: tl.constexpr):
    tl.atomic_add(data + tl.arange(0, 16), 1.0)
    for _ in range(trips):
        tl.atomic_add(flag + tl.arange(0, FLAGS) if FLAGS else flag, 1.0, sem=SEM)


@triton.jit
def await_signal(data, flag, seen):
    while tl.atomic_add(flag, 0.0, sem="acquire") < 1:
        pass
    tl.store(seen, tl.load(data, volatile=True))


@pytest.mark.parametrize("flags", [0, 2])
@pytest.mark.parametrize("sem", ["release", "acq_rel"])
def test_another_launch_sees_an_update_before_the_flag_that_follows_it(sem, flags):
    data, flag, seen = np.zeros((3, 1024), np.float32)
    await_signal.warmup(data, flag, seen, grid=(1,))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(await_signal[(1,)], data, flag, seen)
        kernel = add_then_signal[(1,)](data, flag, 1_000_000, sem, flags)
        waiting.result()
    assert seen[0] == 1
    assert not is_deferred(kernel)


@triton.jit
def add_data_then_flags(cells, trips):
    for trip in range(trips):
        tl.atomic_add(cells + tl.minimum(trip, 1) * 1024, 1.0)


@pytest.mark.parametrize("reader_is_first", [True, False])
def test_another_launch_sees_the_trips_of_one_atomic_in_order(reader_is_first):
    data, flag, seen = cells = np.zeros((3, 1024), np.float32)
    trips = 10_000_000
    await_signal.warmup(data, flag, seen, grid=(1,))
    assert is_deferred(add_data_then_flags.warmup(cells, trips, grid=(1,)))
    with ThreadPoolExecutor(1) as pool:
        if reader_is_first:
            other = pool.submit(await_signal[(1,)], data, flag, seen)
            add_data_then_flags[(1,)](cells, trips)
        else:
            other = pool.submit(add_data_then_flags[(1,)], cells, trips)
            while not flag[0] and not other.done():
                pass
            await_signal[(1,)](data, flag, seen)
        other.result()
    assert (seen[0], flag[0]) == (1, trips - 1)
