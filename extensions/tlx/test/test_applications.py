"""Kernels of the kinds that people write with TLX."""

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, f32, fetch, in_buffer, load, offsets, store

import triton_graft_tlx as tlx

E4M3 = ml_dtypes.float8_e4m3fn


@triton.jit
def attention_backward(Q, K, V, DO, DQ, LSE, DELTA, DK, DV, steps, D: tl.constexpr):
    k, v = tlx.local_alloc((64, D), tl.float16, 2), tlx.local_alloc((64, D), tl.float16, 2)
    q, do = tlx.local_alloc((64, D), tl.float16, 2), tlx.local_alloc((64, D), tl.float16, 2)
    ds_tiles, dq_tiles = (
        tlx.local_alloc((64, 64), tl.float16, 2),
        tlx.local_alloc((64, D), tl.float32, 2),
    )
    ready, full, empty = (
        tlx.alloc_barriers(2, 2),
        tlx.alloc_barriers(2, 2),
        tlx.alloc_barriers(2, 2),
    )
    first = tl.program_id(0) * 128
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for half in tl.static_range(2):
                fetch(K, k[half], ready[half], first + 64 * half, 0, 128 * D)
                fetch(V, v[half], ready[half], first + 64 * half, 0, 128 * D)
            for i in range(steps):
                tlx.barrier_wait(empty[i % 2], (i // 2 & 1) ^ 1)
                fetch(Q, q[i % 2], full[i % 2], i * 64, 0, 128 * D)
                fetch(DO, do[i % 2], full[i % 2], i * 64, 0, 128 * D)
        with tlx.async_task(num_warps=4, registers=232, replicate=2):
            me = tlx.async_task_replica_id()
            dk, dv = tl.zeros((64, D), tl.float32), tl.zeros((64, D), tl.float32)
            tlx.barrier_wait(ready[me], 0)
            for i in range(steps):
                s = i % 2
                lse, delta = load(LSE + i * 64, (64,)), load(DELTA + i * 64, (64,))
                tlx.barrier_wait(full[s], i // 2 & 1)
                scores = tlx.async_dot(k[me], tlx.local_trans(q[s]))
                dp = tlx.async_dot(v[me], tlx.local_trans(do[s]))
                p = tl.exp2(tlx.async_dot_wait(1, scores) * 0.02 - lse[None, :])
                dv = tlx.async_dot(p.to(tl.float16), do[s], dv)
                ds = (p * (tlx.async_dot_wait(1, dp) - delta[None, :])).to(tl.float16)
                tlx.local_store(ds_tiles[me], ds)
                dk = tlx.async_dot(ds, q[s], dk)
                dq = tlx.async_dot_wait(0, tlx.async_dot(tlx.local_trans(ds_tiles[me]), k[me]))
                tlx.barrier_arrive(empty[s])
                tlx.async_descriptor_store_wait(0)
                tlx.local_store(dq_tiles[me], dq)
                tlx.async_descriptor_store(DQ, dq_tiles[me], [i * 64, 0], store_reduce="add")
            store(DK + (first + me * 64) * D, dk)
            store(DV + (first + me * 64) * D, dv)


def test_attention_backward(device):
    programs, steps, d = (132 if device.is_gpu else 2), 5, 64
    (q, do), (k, v) = random(2, steps * 64, d, most=2), random(2, programs * 128, d, most=2, seed=1)
    lse, delta = random(2, steps * 64, dtype=np.float32, most=1)
    dq, (dk, dv) = np.zeros(q.shape, np.float32), np.zeros((2, *k.shape), np.float32)

    def launch(q, k, v, do, dq, *rest):
        tiles = [describe(each, (64, d)) for each in (q, k, v, do, dq)]
        attention_backward[(programs,)](*tiles, *rest, steps, d)

    device.run(launch, q, k, v, do, dq, lse, delta, dk, dv)
    p = np.exp2(f32(k) @ f32(q).T * 0.02 - lse)
    ds = p * (f32(v) @ f32(do).T - delta)
    for found, wanted in (dv, p @ f32(do)), (dk, ds @ f32(q)), (dq, ds.T @ f32(k)):
        np.testing.assert_allclose(found, wanted, atol=3e-3 * abs(wanted).max())


@triton.jit
def scaled_matmul(A, B, SA, SB, C, steps, WARPS: tl.constexpr):
    a, b = (
        tlx.local_alloc((128, 128), tl.float8e4nv, 3),
        tlx.local_alloc((64, 128), tl.float8e4nv, 3),
    )
    scales = tlx.local_alloc((128,), tl.float32, 3)
    full, empty = tlx.alloc_barriers(3, 3), tlx.alloc_barriers(3)
    pid = tl.program_id(0)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            total = tl.zeros((128, 64), tl.float32)
            for i in range(steps):
                tlx.barrier_wait(full[i % 3], i // 3)
                part = tlx.async_dot(a[i % 3], tlx.local_trans(b[i % 3]))
                scale = tlx.local_load(scales[i % 3]) * tl.load(SB + i)
                total += tlx.async_dot_wait(0, part) * scale[:, None]
                tlx.barrier_arrive(empty[i % 3])
            store(C + pid * 128 * 64, total)
        with tlx.async_task(num_warps=WARPS, registers=40):
            for i in range(steps):
                tlx.barrier_wait(empty[i % 3], i // 3 + 1)
                fetch(A, a[i % 3], full[i % 3], 0, i * 128, 128 * 128)
                fetch(B, b[i % 3], full[i % 3], pid * 64, i * 128, 64 * 128)
                tlx.barrier_expect_bytes(full[i % 3], 512)
                tlx.async_load(SA + i * 128, scales[i % 3], bulk=True, barrier=full[i % 3])


@pytest.mark.parametrize(("warps", "loaders"), [(4, 1), (8, 2)])
def test_fp8_matmul_with_block_scales(device, warps, loaders):
    n, steps = device.crowd, 7
    a, b = random(128, steps * 128, dtype=E4M3), random(n * 64, steps * 128, dtype=E4M3)
    sa, sb = random(steps, 128, dtype=np.float32), random(steps, dtype=np.float32)
    c = np.zeros((n, 128, 64), np.float32)

    def launch(a, b, *rest):
        tiles = describe(a, (128, 128)), describe(b, (64, 128))
        scaled_matmul[(n,)](*tiles, *rest, steps, loaders, num_warps=warps)

    device.run(launch, a, b, sa, sb, c)
    scaled = f32(a) * np.repeat(sa.T * sb, 128, 1)
    np.testing.assert_array_equal(c, (scaled @ f32(b).T).reshape(128, n, 64).swapaxes(0, 1))


@triton.jit
def grouped_matmul(A, B, C, STARTS, groups, K: tl.constexpr, IN_WORKER: tl.constexpr):
    """The loader makes descriptors for each group, in slots that it takes in turn."""
    a, b = tlx.local_alloc((64, 64), tl.float16, 4), tlx.local_alloc((64, 64), tl.float16, 4)
    ring = (a, b, tlx.alloc_barriers(4, 2), tlx.alloc_barriers(4))
    C += tl.program_id(0) * tl.load(STARTS + groups) * 64
    with tlx.async_tasks():
        with tlx.async_task("default"):
            if IN_WORKER:
                multiply_groups(ring, C, STARTS, groups, K)
            else:
                load_groups(ring, A, B, STARTS, groups, K)
        with tlx.async_task(num_warps=1 if IN_WORKER else 4):
            if IN_WORKER:
                load_groups(ring, A, B, STARTS, groups, K)
            else:
                multiply_groups(ring, C, STARTS, groups, K)


@triton.jit
def load_groups(ring, A, B, STARTS, groups, K: tl.constexpr):
    a, b, full, empty = ring
    a_slots, b_slots = tlx.allocate_tensor_descriptor(5), tlx.allocate_tensor_descriptor(5)
    count = 0
    for g in range(groups):
        start = tl.load(STARTS + g)
        rows = tl.load(STARTS + g + 1) - start
        left = tlx.make_tensor_descriptor(
            a_slots[g % 5], A + start * K, [rows, K], [K, 1], [64, 64]
        )
        right = tlx.make_tensor_descriptor(
            b_slots[g % 5], B + g * K * 64, [K, 64], [64, 1], [64, 64]
        )
        for row in range(0, rows, 64):
            for k in range(0, K, 64):
                s = count % 4
                tlx.barrier_wait(empty[s], count // 4 + 1)
                fetch(left, a[s], full[s], row, k, 8192)
                fetch(right, b[s], full[s], k, 0, 8192)
                count += 1


@triton.jit
def multiply_groups(ring, C, STARTS, groups, K: tl.constexpr):
    a, b, full, empty = ring
    count = 0
    for g in range(groups):
        end = tl.load(STARTS + g + 1)
        for row in range(tl.load(STARTS + g), end, 64):
            total = tl.zeros((64, 64), tl.float32)
            for _ in range(0, K, 64):
                tlx.barrier_wait(full[count % 4], count // 4)
                total = tlx.async_dot_wait(0, tlx.async_dot(a[count % 4], b[count % 4], total))
                tlx.barrier_arrive(empty[count % 4])
                count += 1
            tl.store(
                C + row * 64 + offsets((64, 64)), total, (row + tl.arange(0, 64) < end)[:, None]
            )


@pytest.mark.parametrize("in_worker", [False, True])
def test_grouped_matmul(device, in_worker):
    n, k = device.crowd, 128
    starts = np.cumsum([0, 70, 1, 64, 130, 5, 33, 64, 9]).astype(np.int32)
    a, b = random(starts[-1], k), random(8, k, 64)
    c = np.zeros((n, starts[-1], 64), np.float32)
    device.run(lambda *x: grouped_matmul[(n,)](*x, 8, k, in_worker), a, b, c, starts)
    wanted = np.concatenate([f32(a[starts[g] : starts[g + 1]]) @ f32(b[g]) for g in range(8)])
    assert (c == wanted).all()


@triton.jit
def layer_norm(X, Y, rows, N: tl.constexpr, WARPS: tl.constexpr):
    x, y = tlx.local_alloc((N,), tl.float32, 2), tlx.local_alloc((N,), tl.float32, 2)
    full, empty = tlx.alloc_barriers(2), tlx.alloc_warp_barrier(2, WARPS)
    done, free = tlx.alloc_barriers(2), tlx.alloc_barriers(2)
    first = tl.program_id(0) * rows
    with tlx.async_tasks():
        with tlx.async_task("default"):
            for i in range(rows):
                tlx.barrier_wait(empty[i % 2], i // 2 + 1)
                tlx.barrier_expect_bytes(full[i % 2], 4 * N)
                tlx.async_load(X + (first + i) * N, x[i % 2], bulk=True, barrier=full[i % 2])
        with tlx.async_task(num_warps=1):
            for i in range(rows):
                tlx.barrier_wait(done[i % 2], i // 2)
                tlx.async_store(Y + (first + i) * N, y[i % 2], 4 * N)
                tlx.async_descriptor_store_wait(0)
                tlx.barrier_arrive(free[i % 2])
        with tlx.async_task(num_warps=WARPS):
            for i in range(rows):
                tlx.barrier_wait(full[i % 2], i // 2)
                row = tlx.local_load(x[i % 2])
                tlx.barrier_arrive(empty[i % 2])
                row -= tl.sum(row) / N
                row *= tl.rsqrt(tl.sum(row * row) / N)
                tlx.barrier_wait(free[i % 2], i // 2 + 1)
                tlx.local_store(y[i % 2], row)
                tlx.barrier_arrive(done[i % 2])


@pytest.mark.parametrize("warps", [1, 2, 8, 16])
def test_layer_norm_with_bulk_copies(device, warps):
    n = device.crowd
    x = random(n * 7, 1024, dtype=np.float32, most=50)
    y = np.zeros_like(x)
    device.run(lambda *x: layer_norm[(n,)](*x, 7, 1024, warps), x, y)
    np.testing.assert_allclose(
        y, (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True), atol=1e-4
    )


@triton.jit
def ping_pong(A, B, C, tiles):
    b = in_buffer(B, 64, 64)
    a = tlx.local_alloc((64, 64), tl.float16, 2)
    with tlx.async_tasks():
        with tlx.async_task("default", replicate=2):
            me = tlx.async_task_replica_id()
            if me == 1:
                tlx.named_barrier_arrive(9, 256)
            for tile in range(me, tiles, 2):
                tlx.async_load(A + tile * 4096 + offsets((64, 64)), a[me])
                tlx.async_load_commit_group()
                tlx.async_load_wait_group(0)
                tlx.named_barrier_wait(9 + me, 256)
                total = tlx.async_dot(a[me], b)
                if tile + 1 < tiles:
                    tlx.named_barrier_arrive(10 - me, 256)
                store(C + (tl.program_id(0) * tiles + tile) * 4096, tlx.async_dot_wait(0, total))


def test_ping_pong(device):
    n = device.crowd
    a, b, c = random(6, 64, 64), random(64, 64), np.zeros((n, 6, 64, 64), np.float32)
    device.run(lambda *x: ping_pong[(n,)](*x, 6), a, b, c)
    assert (c == f32(a) @ f32(b)).all()


@triton.jit
def work_stealing(X, Y, NEXT, tiles):
    """A scheduler's task hands out tiles through a buffer, until there are none."""
    box, full, empty = (
        tlx.local_alloc((1,), tl.int32, 1),
        tlx.alloc_barriers(1),
        tlx.alloc_barriers(1),
    )
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tile, phase = 0, 0
            while tile < tiles:
                tlx.barrier_wait(full[0], phase)
                tile = tl.sum(tlx.local_load(box[0]))
                tlx.barrier_arrive(empty[0])
                if tile < tiles:
                    store(Y + tile * 256, tl.cumsum(load(X + tile * 256, (256,)), 0))
                phase ^= 1
        with tlx.async_task(num_warps=2):
            tile, phase = 0, 1
            while tile < tiles:
                tile = tl.atomic_add(NEXT, 1)
                tlx.barrier_wait(empty[0], phase)
                tlx.local_store(box[0], tl.full((1,), tile, tl.int32))
                tlx.barrier_arrive(full[0])
                phase ^= 1


def test_work_stealing(device):
    n = device.crowd
    x = random(5 * n, 256, dtype=np.int32)
    y = np.zeros_like(x)
    device.run(lambda *x: work_stealing[(n,)](*x, 5 * n), x, y, np.zeros(1, np.int32))
    np.testing.assert_array_equal(y, x.cumsum(1))


@triton.jit
def pipelined(A, B, C, steps):
    """cp.async three deep, with one dot always unfinished."""
    a, b = (
        tlx.local_alloc((128, 64), tlx.dtype_of(A), 4),
        tlx.local_alloc((64, 64), tlx.dtype_of(B), 4),
    )
    total = tl.zeros((128, 64), tlx.dtype_of(C))
    for i in range(-2, steps):
        tlx.async_load(A + (i + 2) * 8192 + offsets((128, 64)), a[(i + 2) % 4], i + 2 < steps)
        tlx.async_load(B + (i + 2) * 4096 + offsets((64, 64)), b[(i + 2) % 4], i + 2 < steps)
        tlx.async_load_commit_group()
        tlx.async_load_wait_group(2)
        if i >= 0:
            total = tlx.async_dot_wait(1, tlx.async_dot(a[i % 4], tlx.local_trans(b[i % 4]), total))
    tlx.async_load_wait_group(0)
    store(C + tl.program_id(0) * 8192, tlx.async_dot_wait(0, total))


@pytest.mark.parametrize(
    ("dtype", "total"), [(np.float16, np.float16), (np.int8, np.int32), (np.float32, np.float32)]
)
def test_overlapping_dots_of_other_types(device, dtype, total):
    n = device.crowd
    a, b = random(9, 128, 64, dtype=dtype, most=1), random(9, 64, 64, dtype=dtype, most=1)
    c = np.zeros((n, 128, 64), total)
    device.run(lambda *x: pipelined[(n,)](*x, 9, num_warps=8), a, b, c)
    assert (c == (f32(a) @ f32(b).swapaxes(1, 2)).sum(0)).all()


@triton.jit
def chained(Q, K, V, C, steps, WARPS: tl.constexpr):
    q, k, v = in_buffer(Q, 64, 64), in_buffer(K, 128, 64), in_buffer(V, 32, 128)
    with tlx.async_tasks():
        with tlx.async_task(num_warps=WARPS):
            total = tl.zeros((64, 32), tl.float32)
            for i in range(steps):
                s = tlx.async_dot_wait(0, tlx.async_dot(q, tlx.local_trans(k)))
                p = tl.maximum(s - tl.max(s, 1)[:, None] + 4 + i, 0).to(q.dtype)
                total = tlx.async_dot_wait(0, tlx.async_dot(p, tlx.local_trans(v), total))
            store(C + tl.program_id(0) * 2048, total)


@pytest.mark.parametrize("warps", [4, 8, 16])
@pytest.mark.parametrize("dtype", [E4M3, ml_dtypes.bfloat16], ids=["e4m3", "bf16"])
def test_chained_dots_on_more_warps_than_rows(device, dtype, warps):
    q, k, v = (random(*shape, dtype=dtype, most=1) for shape in [(64, 64), (128, 64), (32, 128)])
    c = np.zeros((64, 32), np.float32)
    device.run(lambda *x: chained[(1,)](*x, 3, warps), q, k, v, c)
    s = f32(q) @ f32(k).T
    np.testing.assert_array_equal(
        c, sum(np.maximum(s - s.max(1, keepdims=True) + 4 + i, 0) for i in range(3)) @ f32(v).T
    )


@triton.jit
def sharing(A, B, C, steps):
    """In a 2x2 cluster, each program fetches half of its row's A and half of its column's B."""
    a, b = tlx.local_alloc((128, 64), tl.float16, 2), tlx.local_alloc((64, 128), tl.float16, 2)
    full, empty = tlx.alloc_barriers(2), tlx.alloc_barriers(2, 3)
    rank, row, column = tlx.cluster_cta_rank(), tl.program_id(0), tl.program_id(1)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            total = tl.zeros((128, 128), tl.float32)
            for i in range(steps):
                tlx.barrier_wait(full[i % 2], i // 2)
                total = tlx.async_dot_wait(0, tlx.async_dot(a[i % 2], b[i % 2], total))
                for other in tl.static_range(3):
                    tlx.barrier_arrive(empty[i % 2], remote_cta_rank=rank ^ other)
            store(C + (row * tl.num_programs(1) + column) * 16384, total)
        with tlx.async_task(num_warps=2):
            for i in range(steps):
                s = i % 2
                tlx.barrier_wait(empty[s], i // 2 + 1)
                tlx.barrier_expect_bytes(full[s], 32768)
                left, right = (
                    tlx.local_slice(a[s], [0, 0], [64, 64]),
                    tlx.local_slice(b[s], [0, 0], [32, 128]),
                )
                if rank >= 2:
                    left = tlx.local_slice(a[s], [64, 0], [64, 64])
                if rank % 2 == 1:
                    right = tlx.local_slice(b[s], [32, 0], [32, 128])
                at = [row * 128 + rank // 2 * 64, i * 64]
                tlx.async_descriptor_load(A, left, at, full[s], multicast_targets=[rank, rank ^ 2])
                at = [i * 64 + rank % 2 * 32, column * 128]
                tlx.async_descriptor_load(B, right, at, full[s], multicast_targets=[rank, rank ^ 1])


def test_multicast_along_both_axes(device):
    n = 16 if device.is_gpu else 2
    a, b, c = random(n * 128, 448), random(448, n * 128), np.zeros((n, n, 128, 128), np.float32)

    def launch(a, b, c):
        tiles = describe(a, (64, 64)), describe(b, (32, 128))
        sharing[(n, n)](*tiles, c, 7, num_warps=8, ctas_per_cga=(2, 2, 1))

    device.run(launch, a, b, c)
    np.testing.assert_array_equal(c, (f32(a) @ f32(b)).reshape(n, 128, n, 128).swapaxes(1, 2))
