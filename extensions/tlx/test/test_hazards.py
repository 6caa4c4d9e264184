"""Right kernels whose order or memory a compiler could easily disturb."""

import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, f32, fetch, in_buffer, load, store

import triton_graft_tlx as tlx


@triton.jit
def dequantizing(W, X, C, steps, PENDING: tl.constexpr, K: tl.constexpr):
    """The left operand is made in registers while the dot before may still be reading its own."""
    x, w = in_buffer(X, K, 256), tlx.local_alloc((64, K), tl.float16, 8)
    for i in tl.static_range(8):
        tlx.local_store(w[i], load(W + i * 64 * K, (64, K)))
    total = tl.zeros((64, 256), tl.float32)
    for i in range(steps):
        total = tlx.async_dot(tlx.local_load(w[i % 8]) * 2, x, total)
        total = tlx.async_dot_wait(PENDING, total)
    store(C + tl.program_id(0) * 64 * 256, tlx.async_dot_wait(0, total))


@pytest.mark.parametrize("pending", [0, 1])
def test_operand_in_registers_while_dots_overlap(device, pending):
    n = device.crowd
    w, x, c = random(8, 64, 64), random(64, 256), np.zeros((n, 64, 256), np.float32)
    device.run(lambda *x: dequantizing[(n,)](*x, 24, pending, 64), w, x, c)
    assert (c == 6 * f32(w).sum(0) @ f32(x)).all()


@triton.jit
def handed_over(A, B, SCRATCH, C, tiles, steps, FLATTEN: tl.constexpr):
    """One task writes global memory, and after a barrier the other multiplies it with tl.dot."""
    ready = tlx.alloc_barriers(4)
    SCRATCH += tl.program_id(0) * tiles * steps * 4096
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for tile in tl.range(tiles, flatten=FLATTEN):
                tlx.barrier_wait(ready[tile], 0)
                total = tl.zeros((64, 64), tl.float32)
                for k in range(steps):
                    a = load(SCRATCH + (tile * steps + k) * 4096, (64, 64))
                    total = tl.dot(a, load(B + k * 4096, (64, 64)), total)
                store(C + (tl.program_id(0) * tiles + tile) * 4096, total)
        with tlx.async_task(num_warps=1):
            for tile in range(tiles):
                for k in range(tile * steps * 16, (tile + 1) * steps * 16):
                    store(SCRATCH + k * 256, load(A + k * 256, (256,)))
                tlx.barrier_arrive(ready[tile])


@pytest.mark.parametrize("flatten", [False, True])
def test_loads_stay_behind_their_barrier(device, flatten):
    n = device.crowd
    a, b = random(4, 3, 64, 64), random(3, 64, 64)
    scratch, c = np.zeros((n, *a.shape), np.float16), np.zeros((n, 4, 64, 64), np.float32)
    device.run(lambda *x: handed_over[(n,)](*x, 4, 3, flatten), a, b, scratch, c)
    assert (c == (f32(a) @ f32(b)).sum(1)).all()


@triton.jit
def reloading(X, Y):
    read, written = tlx.alloc_barriers(1), tlx.alloc_barriers(1)
    X += tl.program_id(0) * 128
    with tlx.async_tasks():
        with tlx.async_task("default"):
            before = load(X, (128,))
            tlx.barrier_arrive(read[0])
            tlx.barrier_wait(written[0], 0)
            store(Y + tl.program_id(0) * 128, load(X, (128,)) - before)
        with tlx.async_task(num_warps=2):
            tlx.barrier_wait(read[0], 0)
            store(X, tl.arange(0, 128))
            tlx.barrier_arrive(written[0])


def test_a_load_is_repeated_after_a_barrier(device):
    n = device.crowd
    x, y = np.ones((2, n, 128), np.int32)
    device.run(lambda *x: reloading[(n,)](*x), x, y)
    assert (y == np.arange(128) - 1).all()


@triton.jit
def looking_ahead(X, Y, groups):
    """The next group's descriptor is made, in the other slot, before this one's is used."""
    slots = tlx.allocate_tensor_descriptor(2)
    tile, full = tlx.local_alloc((16, 64), tl.float16, 1), tlx.alloc_barriers(1)
    current = tlx.make_tensor_descriptor(slots[0], X, [16, 64], [64, 1], [16, 64])
    for g in range(groups):
        start = X + tl.minimum(g + 1, groups - 1) * 1024
        following = tlx.make_tensor_descriptor(
            slots[(g + 1) % 2], start, [16, 64], [64, 1], [16, 64]
        )
        fetch(current, tile[0], full[0], 0, 0, 2048)
        tlx.barrier_wait(full[0], g)
        store(Y + g * 1024, tlx.local_load(tile[0]))
        current = following


def test_descriptors_in_slots(device):
    x, y = random(5, 16, 64), np.zeros((5, 16, 64), np.float16)
    device.run(lambda *x: looking_ahead[(1,)](*x, 5), x, y)
    np.testing.assert_array_equal(y, x)


@triton.jit
def phases(X, Y, steps):
    """Buffers that do not fit together, with Triton's own scratch between them."""
    pid = tl.program_id(0)
    full = tlx.alloc_barriers(2, 4)
    first = tlx.local_alloc((128, 128), tl.float16, 4)
    for i in tl.static_range(4):
        tlx.local_store(first[i], X.load([i * 128, 0]))
    total = tl.dot(tlx.local_load(first[0]), tlx.local_load(first[3]))
    sums = tl.sum(total, 0) + tl.sum(tlx.local_load(first[2]).to(tl.float32), 1)
    second = tlx.local_alloc((128, 128), tl.float16, 4)
    for i in tl.static_range(4):
        fetch(X, second[i], full[1], (3 - i) * 128, 0, 32768)
    tlx.barrier_wait(full[1], 0)
    total = tlx.async_dot_wait(0, tlx.async_dot(second[1], second[3], total))
    store(Y + pid * 16384, tl.trans(total) + sums[:, None])


def test_memory_changes_hands(device):
    n = device.crowd
    x, y = random(512, 128, most=1), np.zeros((n, 128, 128), np.float32)
    device.run(lambda x, y: phases[(n,)](describe(x, (128, 128)), y, 0, num_warps=8), x, y)
    t = f32(x).reshape(4, 128, 128)
    assert (
        y == (t[0] @ t[3] + t[2] @ t[0]).T + ((t[0] @ t[3]).sum(0) + t[2].sum(1))[:, None]
    ).all()


@triton.jit
def transposing(X, Y, steps, WARPS: tl.constexpr, ROWS: tl.constexpr):
    """One task's warps pass data to each other, through two names for the same memory."""
    tile = tlx.local_alloc((2 * ROWS, ROWS), tlx.dtype_of(X), 1)
    halves = tlx.local_alloc((ROWS, ROWS), tlx.dtype_of(X), 2, reuse=tile)
    with tlx.async_tasks():
        with tlx.async_task(num_warps=WARPS):
            x = load(X, (ROWS, ROWS))
            for _ in range(steps):
                tlx.local_store(tlx.local_slice(tile, [ROWS, 0], [ROWS, ROWS]), x + 1)
                x = tlx.local_load(tlx.local_trans(halves[1]))
            store(Y + tl.program_id(0) * ROWS * ROWS, x)


@pytest.mark.parametrize(
    ("dtype", "rows", "warps"),
    [(np.int8, 64, 8), (np.int16, 64, 2), (np.float32, 32, 4), (np.int64, 16, 8)],
)
def test_a_workers_warps_share_a_buffer(device, dtype, rows, warps):
    n = device.crowd
    x, y = random(rows, rows, dtype=dtype), np.zeros((n, rows, rows), dtype)
    device.run(lambda *x: transposing[(n,)](*x, 21, warps, rows), x, y)
    assert (y == x.T + 21).all()


@triton.jit
def one_slot(A, B, SLOT, C, tiles, steps, FLATTEN: tl.constexpr):
    """The other task fills the slot again only when this one has finished with it."""
    full, empty = tlx.alloc_barriers(1), tlx.alloc_barriers(1)
    SLOT += tl.program_id(0) * steps * 4096
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for tile in tl.range(tiles, flatten=FLATTEN):
                tlx.barrier_wait(full[0], tile)
                total = tl.zeros((64, 64), tl.float32)
                for k in range(steps):
                    total = tl.dot(
                        load(SLOT + k * 4096, (64, 64)), load(B + k * 4096, (64, 64)), total
                    )
                store(C + (tl.program_id(0) * tiles + tile) * 4096, total)
                tlx.barrier_arrive(empty[0])
        with tlx.async_task(num_warps=1):
            for tile in range(tiles):
                tlx.barrier_wait(empty[0], tile + 1)
                for k in range(steps * 16):
                    store(SLOT + k * 256, load(A + (tile * steps * 16 + k) * 256, (256,)))
                tlx.barrier_arrive(full[0])


@pytest.mark.parametrize("flatten", [False, True])
def test_a_flattened_loop_keeps_its_order(device, flatten):
    n = device.crowd
    a, b = random(4, 3, 64, 64), random(3, 64, 64)
    slot, c = np.zeros((n, *b.shape), np.float16), np.zeros((n, 4, 64, 64), np.float32)
    device.run(lambda *x: one_slot[(n,)](*x, 4, 3, flatten), a, b, slot, c)
    assert (c == (f32(a) @ f32(b)).sum(1)).all()
