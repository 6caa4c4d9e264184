"""tlx's ops and tasks among Triton's loops, branches and calls."""

import coverage
import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, f32, fetch, in_buffer, load, store

import triton_graft_cpu
import triton_graft_tlx as tlx


@triton.jit
def nested(A, B, C, tiles, steps, FLATTEN: tl.constexpr, UNROLL: tl.constexpr):
    a, b = tlx.local_alloc((64, 64), tl.float16, 2), tlx.local_alloc((64, 64), tl.float16, 2)
    full, count = tlx.alloc_barriers(2, 2), 0
    for tile in tl.range(tiles, flatten=FLATTEN):
        total = tl.zeros((64, 64), tl.float32)
        mine = b[tile % 2]
        for k in tl.range(steps, loop_unroll_factor=UNROLL):
            fetch(A, a[count % 2], full[count % 2], tile * 64, k * 64, 8192)
            fetch(B, mine, full[count % 2], k * 64, 0, 8192)
            tlx.barrier_wait(full[count % 2], count // 2)
            total = tlx.async_dot_wait(0, tlx.async_dot(a[count % 2], mine, total))
            count += 1
        store(C + (tl.program_id(0) * tiles + tile) * 4096, total)


@pytest.mark.parametrize(("flatten", "unroll"), [(False, 2), (True, 1), (True, 2)])
def test_nested_loops(device, flatten, unroll):
    n = device.crowd
    a, b, c = random(192, 320), random(320, 64), np.zeros((n, 192, 64), np.float32)

    def launch(a, b, c):
        nested[(n,)](describe(a, (64, 64)), describe(b, (64, 64)), c, 3, 5, flatten, unroll)

    device.run(launch, a, b, c)
    assert (c == f32(a) @ f32(b)).all()


@triton.jit
def leaving(X, Y, live, HOW: tl.constexpr):
    pid = tl.program_id(0)
    tile, full = tlx.local_alloc((64, 64), tl.float16, 1), tlx.alloc_barriers(1)
    if pid >= live:
        return
    with tlx.async_tasks():
        with tlx.async_task("default"):
            tlx.barrier_wait(full[0], 0)
            store(Y + pid * 4096, tlx.local_load(tlx.local_trans(tile[0])))
        with tlx.async_task(num_warps=1):
            fetch(X, tile[0], full[0], pid * 64, 0, 8192)
    if pid == 1:
        return
    tl.debug_barrier()
    store(Y + pid * 4096, tlx.local_load(tile[0]))


@pytest.mark.parametrize("cluster", [1, 2])
def test_early_returns(device, cluster):
    x, y = random(4, 64, 64), np.zeros((4, 64, 64), np.float16)

    def launch(x, y):
        x = triton.tools.tensor_descriptor.TensorDescriptor(x, [256, 64], [64, 1], [64, 64])
        leaving[(4,)](x, y, 3, 0, ctas_per_cga=(cluster, 1, 1))

    device.run(launch, x, y)
    np.testing.assert_array_equal(y, [x[0], x[1].T, x[2], 0 * x[3]])


@triton.jit
def branching(A, B, C, steps, HOW: tl.constexpr):
    a, b = in_buffer(A, 64, 64), in_buffer(B, 64, 64)
    x, y = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    for i in range(steps):
        if HOW == "swap":
            x = tlx.async_dot(a, b, x)
            y = tlx.async_dot(b, a, y)
            x, y = y, x
        elif HOW == "fork":
            base = tlx.async_dot(a, b, x)
            x = tlx.async_dot(b, a, base)
            y = tlx.async_dot(b, b, base)
        elif HOW == "choose":
            p = tlx.async_dot(a, b, x)
            q = tlx.async_dot(b, a, y)
            if i % 2 == 0:
                x, y = p, q
            else:
                x, y = q, p
        elif HOW == "reset":
            if i == 2:
                x = tl.zeros((64, 64), tl.float32)
            x = tlx.async_dot(a, b, x)
        elif HOW == "behind":
            left = b
            if i % 2 == 0:
                left = a
            new = tlx.async_dot(left, b)
            y += tlx.async_dot_wait(1, x)
            x = new
        else:
            x = tlx.async_dot(a, b, x)
            y = tlx.async_dot(tlx.async_dot_wait(0, x).to(tl.float16), b, y)
            y += tl.trans(tlx.async_dot_wait(0, x))
    C += tl.program_id(0) * 8192
    store(C, tlx.async_dot_wait(0, x))
    store(C + 4096, tlx.async_dot_wait(0, y))


@pytest.mark.parametrize("how", ["swap", "fork", "choose", "reset", "behind", "chain"])
def test_results_through_branches(device, how):
    n = device.crowd
    (a, b), c = random(2, 64, 64, most=1), np.zeros((n, 2, 64, 64), np.float32)
    device.run(lambda *x: branching[(n,)](*x, 5, how), a, b, c)
    a, b = f32(a), f32(b)
    x = y = 0 * a
    for i in range(5):
        p, q = x + a @ b, y + b @ a
        x, y = {
            "swap": (q, p),
            "fork": (p + b @ a, p + b @ b),
            "choose": (q, p) if i % 2 else (p, q),
            "reset": (a @ b if i == 2 else p, y),
            "behind": ((b if i % 2 else a) @ b, y + x),
            "chain": (p, y + p @ b + p.T),
        }[how]
    assert (c == [x, y]).all()


@triton.jit
def rotating(X, Y, steps):
    """Buffers of different allocations change places, in a tuple."""
    wide = tlx.local_alloc((32, 128), tl.float16, 2)
    pair = (
        tlx.local_slice(wide[1], [16, 0], [16, 128]),
        tlx.local_slice(wide[0], [0, 0], [16, 128]),
    )
    other = tlx.local_slice(tlx.local_alloc((32, 128), tl.float16, 1), [16, 0], [16, 128])
    tlx.local_store(pair[0], load(X, (16, 128)))
    for _ in range(steps):
        tlx.local_store(pair[1], tlx.local_load(pair[0]) + 1)
        last = pair[0]
        pair = (pair[1], other)
        other = last
    store(Y + tl.program_id(0) * 2048, tl.trans(tlx.local_load(tlx.local_trans(pair[0]))))


def test_buffers_in_tuples(device):
    n = device.crowd
    x, y = random(16, 128), np.zeros((n, 16, 128), np.float16)
    device.run(lambda *x: rotating[(n,)](*x, 7), x, y)
    assert (y == x + 7).all()


@triton.jit
def rounds(X, Y, count, UNROLL: tl.constexpr):
    """Tasks, buffers and barriers are all made afresh in a loop."""
    for i in tl.range(count, loop_unroll_factor=UNROLL):
        tile, full = tlx.local_alloc((32, 32), tl.float32, 1), tlx.alloc_barriers(1)
        with tlx.async_tasks():
            with tlx.async_task(num_warps=2):
                tlx.local_store(tile[0], load(X + i * 1024, (32, 32)))
                tlx.barrier_arrive(full[0])
            with tlx.async_task(num_warps=8):
                tlx.barrier_wait(full[0], 0)
                store(Y + (tl.program_id(0) * count + i) * 32, tl.sum(tlx.local_load(tile[0]), 0))


@pytest.mark.parametrize("unroll", [1, 2])
def test_tasks_in_a_loop(device, unroll):
    n = device.crowd
    x, y = random(5, 32, 32, dtype=np.float32), np.zeros((n, 5, 32), np.float32)
    device.run(lambda *x: rounds[(n,)](*x, 5, unroll), x, y)
    assert (y == x.sum(1)).all()


@triton.jit
def alone(Y, count, HOW: tl.constexpr):
    with tlx.async_tasks():
        with tlx.async_task("default"):
            if HOW == "branch":
                if count > 0:
                    tl.store(Y, 1)
        if HOW == "idle worker":
            with tlx.async_task(num_warps=1):
                pass
    tl.store(Y + 1, 2)


@pytest.mark.parametrize("how", ["branch", "empty", "idle worker"])
def test_tasks_that_a_constexpr_has_emptied(device, how):
    y = np.zeros(2, np.int32)
    device.run(lambda y: alone[(1,)](y, 3, how), y)
    np.testing.assert_array_equal(y, [how == "branch", 2])


def test_coverage_of_tasks():
    measuring = coverage.Coverage(None, include=[__file__], config_file=False)
    with triton_graft_cpu.active(), measuring.collect():
        (lambda: alone[(1,)](np.zeros(2, np.int32), 0, "branch"))()
    first = alone.fn.__code__.co_firstlineno
    lines = {line - first for line in measuring.get_data().lines(__file__)}
    assert sorted(lines & set(range(11))) == [2, 3, 4, 5, 7, 10]


@triton.jit
def plain_matmul(A, B, C, steps):
    total = tl.zeros((64, 64), tl.float32)
    for k in range(steps):
        total = tl.dot(A.load([0, k * 64]), B.load([0, k * 64]).T, total)
    C.store([tl.program_id(0) * 128, 0], total)


@triton.jit
def two_matmuls(A, B, C, PA, PB, PC, steps, WARPS: tl.constexpr):
    with tlx.async_tasks():
        with tlx.async_task("default"):
            total = tl.zeros((64, 64), tl.float32)
            at = tl.arange(0, 64)[:, None] * steps * 64 + tl.arange(0, 64)
            for k in range(steps):
                total = tl.dot(tl.load(PB + at + k * 64), tl.load(PA + at + k * 64).T, total)
            store(PC + (tl.program_id(0) * 128 + 64) * 64, total)
        with tlx.async_task(num_warps=WARPS):
            plain_matmul(A, B, C, steps)


@pytest.mark.parametrize("warps", [2, 4, 8])
def test_pipelined_loops_in_tasks(device, warps):
    n = device.crowd
    (a, b), c = random(2, 64, 320), np.zeros((n * 128, 64), np.float32)
    device.run(
        lambda *x: two_matmuls[(n,)](*[describe(it, (64, 64)) for it in x], *x, 5, warps), a, b, c
    )
    assert (c.reshape(n, 2, 64, 64) == [f32(a) @ f32(b).T, f32(b) @ f32(a).T]).all()


@triton.jit
def statistics(X, Y, flag, small, wide, WARPS: tl.constexpr):
    on, half = flag > 0, small.to(tl.float16)
    with tlx.async_tasks():
        with tlx.async_task("default"):
            store(Y + tl.program_id(0) * 4096, tl.cumsum(load(X, (512,)), 0))
        with tlx.async_task(num_warps=WARPS, replicate=3):
            me = tlx.async_task_replica_id()
            x, out = load(X, (512,)), Y + tl.program_id(0) * 4096 + (me + 1) * 512
            if me == 0:
                store(out, tl.sort(x) + tl.argmax(x, 0))
            elif me == 1:
                store(
                    out,
                    tl.gather(x, 511 - tl.arange(0, 512), 0) + tl.where(on, half, 0).to(tl.int32),
                )
            else:
                store(out, tl.histogram(x + 3, 32) + (wide >> 32).to(tl.int32))


@pytest.mark.parametrize("warps", [1, 2, 8])
def test_scans_and_sorts_in_tasks(device, warps):
    n = device.crowd
    x, y = random(512, dtype=np.int32), np.zeros((n, 8, 512), np.int32)
    device.run(lambda *x: statistics[(n,)](*x, 2, 5.0, 3 << 32, warps), x, y)
    assert (y[:, :3] == [x.cumsum(), np.sort(x) + x.argmax(), x[::-1] + 5]).all()
    assert (y[:, 3, :32] == np.bincount(x + 3, minlength=32) + 3).all()


@triton.jit
def budgeted(X, Y, WARPS: tl.constexpr, COPIES: tl.constexpr, REGISTERS: tl.constexpr):
    with tlx.async_tasks():
        with tlx.async_task("default"):
            store(Y + tl.program_id(0) * 2048, load(X, (128,)))
        with tlx.async_task(num_warps=WARPS, replicate=COPIES, registers=REGISTERS):
            me = tlx.async_task_replica_id() + 1
            store(Y + tl.program_id(0) * 2048 + me * 128, load(X, (128,)) + me)
    with tlx.async_tasks():
        with tlx.async_task(num_warps=1):
            store(Y + tl.program_id(0) * 2048 + 15 * 128, load(X, (128,)))


@pytest.mark.parametrize(
    ("own", "warps", "copies", "registers"),
    [(4, 4, 3, 24), (4, 1, 11, 40), (16, 16, 1, 56), (8, 2, 3, 200), (4, 4, 7, 64), (4, 1, 1, 256)],
)
def test_unusual_warps_and_budgets(device, own, warps, copies, registers):
    n = device.crowd
    x, y = random(128, dtype=np.int32), np.zeros((n, 16, 128), np.int32)
    device.run(lambda *x: budgeted[(n,)](*x, warps, copies, registers, num_warps=own), x, y)
    assert (y[:, : copies + 1] == x + np.arange(copies + 1)[:, None]).all() and (
        y[:, 15] == x
    ).all()
