import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, load, offsets, store

import triton_graft_tlx as tlx


@triton.jit
def relay(X, Y, tiles, WARPS: tl.constexpr, REGISTERS: tl.constexpr, PER_WARP: tl.constexpr):
    """One task loads, one sums rows, and the kernel's own warps store."""
    tiles_in = tlx.local_alloc((32, 64), tl.float32, 2)
    sums = tlx.local_alloc((32,), tl.float32, 1)[0]
    if PER_WARP:
        full = tlx.alloc_warp_barrier(2, num_warps=WARPS[0])
        empty = tlx.alloc_warp_barrier(2, num_warps=WARPS[1])
    else:
        full, empty = tlx.alloc_barriers(2), tlx.alloc_barriers(2)
    summed, stored = tlx.alloc_barriers(1)[0], tlx.alloc_barriers(1)[0]
    start = tl.program_id(0) * tiles
    within = offsets((32, 64))
    with tlx.async_tasks():
        with tlx.async_task(num_warps=WARPS[0], registers=REGISTERS):
            for tile in range(tiles):
                tlx.barrier_wait(empty[tile % 2], tile // 2 - 1, pred=tile >= 2)
                tlx.async_load(X + (start + tile) * 32 * 64 + within, tiles_in[tile % 2])
                tlx.async_load_commit_group()
                tlx.async_load_wait_group(0)
                tlx.barrier_arrive(full[tile % 2])
        with tlx.async_task("default"):
            for tile in range(tiles):
                tlx.barrier_wait(summed, tile)
                store(Y + (start + tile) * 32, tlx.local_load(sums))
                tlx.barrier_arrive(stored)
        with tlx.async_task(num_warps=WARPS[1]):
            for tile in range(tiles):
                tlx.barrier_wait(full[tile % 2], tile // 2)
                block = tlx.local_load(tiles_in[tile % 2])
                tlx.barrier_arrive(empty[tile % 2])
                tlx.barrier_wait(stored, tile + 1)
                tlx.local_store(sums, tl.sum(block, 1) + tl.max(block))
                tlx.barrier_arrive(summed)


@pytest.mark.parametrize(
    ("warps", "registers", "per_warp", "options"),
    [
        ((4, 4), None, False, {}),
        ((1, 8), None, False, {}),
        ((2, 16), 56, True, {}),
        ((4, 2), 64, True, {"num_warps": 8}),
        ((4, 4), None, False, {"maxnreg": 96}),
    ],
)
def test_tasks_have_warps_of_their_own(device, warps, registers, per_warp, options):
    programs = 264 if device.is_gpu else 2
    x = random(programs * 7, 32, 64, dtype=np.float32, most=1000)
    y = np.zeros(x.shape[:2], np.float32)
    device.run(lambda *a: relay[(programs,)](*a, 7, warps, registers, per_warp, **options), x, y)
    np.testing.assert_array_equal(y, x.sum(2) + x.max((1, 2))[:, None])


@triton.jit
def own_number():
    return tlx.async_task_replica_id()


@triton.jit
def replicas(Y, rounds):
    scale = 10
    for turn in range(rounds):
        with tlx.async_tasks():
            with tlx.async_task("default", replicate=2):
                scale = 100
                tl.store(Y + turn * 5 + tlx.async_task_replica_id(), scale + own_number())
            if rounds is not None:
                with tlx.async_task(num_warps=1, replicate=3):
                    tl.store(Y + turn * 5 + 2 + tlx.async_task_replica_id(), scale + own_number())
    with tlx.async_tasks():
        with tlx.async_task(num_warps=2, num_regs=40):
            tl.store(Y + rounds * 5, tl.sum(tl.load(Y + tl.arange(0, 8))))


def test_replicas_and_several_blocks_of_tasks(device):
    y = np.zeros(11, np.int32)
    device.run(lambda y: replicas[(1,)](y, 2), y)
    assert y.tolist() == [100, 101, 10, 11, 12] * 2 + [y[:8].sum()]


@triton.jit
def taking_turns(Y, turns):
    count = tlx.local_alloc((32,), tl.int32, 1)[0]
    tlx.local_store(count, tl.arange(0, 32))
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tlx.named_barrier_arrive(8, 256)
        with tlx.async_task(num_warps=4, replicate=2):
            me = tlx.async_task_replica_id()
            for turn in range(turns):
                tlx.named_barrier_wait(8 + me, 256)
                tlx.local_store(count, tlx.local_load(count) * (3 - 2 * me) + me)
                if me == 0 or turn + 1 < turns:
                    tlx.named_barrier_arrive(9 - me, 256)
    store(Y, tlx.local_load(count))


def test_named_barriers(device):
    y = np.zeros(32, np.int32)
    device.run(lambda y: taking_turns[(1,)](y, 4), y)
    np.testing.assert_array_equal(y, 81 * np.arange(32) + 40)


@triton.jit
def wide_consumer(A, B, C, K):
    """The dots have twice the kernel's warps, and each task makes a descriptor of its own."""
    a, b = tlx.local_alloc((128, 64), tl.float16, 2), tlx.local_alloc((64, 128), tl.float16, 2)
    full, empty = tlx.alloc_barriers(2), tlx.alloc_barriers(2)
    left = tl.make_tensor_descriptor(A, [128, K], [K, 1], [128, 64])
    with tlx.async_tasks():
        with tlx.async_task(num_warps=1):
            right = tl.make_tensor_descriptor(B, [K, 128], [128, 1], [64, 128])
            for k in range(K // 64):
                tlx.barrier_wait(empty[k % 2], k // 2 + 1)
                tlx.barrier_expect_bytes(full[k % 2], 2 * 128 * 64 * 2)
                tlx.async_descriptor_load(left, a[k % 2], [0, k * 64], full[k % 2])
                tlx.async_descriptor_load(right, b[k % 2], [k * 64, 0], full[k % 2])
        with tlx.async_task(num_warps=8, registers=160):
            total = tl.zeros((128, 128), tl.float32)
            slot = 0
            previous = slot
            for k in range(K // 64):
                previous = slot
                slot = k % 2
                tlx.barrier_wait(full[slot], k // 2)
                total = tlx.async_dot_wait(1, tlx.async_dot(a[slot], b[slot], total))
                tlx.barrier_arrive(empty[previous], pred=k > 0)
            C.store([0, 0], tlx.async_dot_wait(0, total))


def test_dots_on_more_warps_than_the_kernel_has(device):
    a, b, c = random(128, 320), random(320, 128), np.zeros((128, 128), np.float32)
    device.run(lambda a, b, c: wide_consumer[(1,)](a, b, describe(c, c.shape), 320), a, b, c)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b)


@triton.jit
def plain_triton_in_tasks(A, B, C, Clocks, K):
    with tlx.async_tasks():
        with tlx.async_task("default", replicate=2):
            me = tlx.async_task_replica_id()
            start = tlx.clock64()
            total = tl.zeros((64, 64), tl.float32)
            for k in range(K):
                at = (me * K + k) * 64 * 64
                total = tl.dot(load(A + at, (64, 64)), load(B + at, (64, 64)), total)
            store(C + me * 64 * 64, tl.cumsum(total, 0))
            tlx.fence("gpu")
            tl.store(Clocks + me, tlx.clock64() - start + tlx.thread_id(1))


def test_a_task_may_be_plain_triton(device):
    a, b = random(2, 2, 5, 64, 64)
    c, clocks = np.zeros((2, 64, 64), np.float32), np.full(2, -1)
    device.run(lambda *x: plain_triton_in_tasks[(1,)](*x, 5), a, b, c, clocks)
    np.testing.assert_array_equal(c, (a.astype(np.float32) @ b).sum(1).cumsum(1))
    assert clocks.min() >= 0


@triton.jit(noinline=True)
def sum_apart(X, Y):
    tl.store(Y, tl.sum(load(X, (1024,))))


@triton.jit
def sign_if_ready(barrier, x):
    if x < 0:
        return -1
    tlx.barrier_wait(barrier, 1)
    if x == 0:
        return 0
    return 1


@triton.jit
def calling(X, Y):
    ready = tlx.alloc_barriers(1)
    with tlx.async_tasks():
        with tlx.async_task("default", replicate=2):
            me = tlx.async_task_replica_id()
            sum_apart(X, Y + me)
            for i in range(me, 6, 2):
                tl.store(Y + 2 + i, sign_if_ready(ready, tl.load(X + i)))


def test_tasks_may_call_any_function(device):
    x, y = np.arange(-2, 1022, dtype=np.int32), np.zeros(8, np.int32)
    device.run(calling[(1,)], x, y)
    assert y.tolist() == [x.sum(), x.sum(), -1, -1, 0, 1, 1, 1]
