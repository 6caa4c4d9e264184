import numpy as np
import pytest
import triton
import triton.language as tl
from devices import random
from kernels import describe, store

import triton_graft_tlx as tlx


@triton.jit
def ranks(Y):
    at = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tl.store(Y + at, 10 * tlx.cluster_size_1d() + tlx.cluster_cta_rank())


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (None, [[10] * 4] * 2),
        ((2, 1, 1), [[20, 21] * 2] * 2),
        ((2, 2, 1), [[40, 41] * 2, [42, 43] * 2]),
    ],
)
def test_ranks(device, cluster, expected):
    y = np.zeros((2, 4), np.int32)
    device.run(lambda y: ranks[(4, 2)](y, ctas_per_cga=cluster), y)
    assert y.tolist() == expected


@triton.jit
def gathering(Source, Y, rounds, SIZE: tl.constexpr):
    """Each program fetches one tile for all, once all have read the last round's."""
    tiles = tlx.local_alloc((8, 64), tl.float16, SIZE)
    full, empty = tlx.alloc_barriers(1)[0], tlx.alloc_barriers(1, SIZE)[0]
    rank = tlx.cluster_cta_rank()
    total = tl.zeros((8, 64), tl.float16)
    for turn in range(rounds):
        tlx.barrier_wait(empty, turn + 1)
        tlx.barrier_expect_bytes(full, SIZE * 8 * 64 * 2)
        row = (tl.program_id(0) * rounds + turn) * 8
        everyone = [rank, (rank + 1) % SIZE, (rank + 2) % SIZE, (rank + 3) % SIZE]
        tlx.async_descriptor_load(Source, tiles[rank], [row, 0], full, multicast_targets=everyone)
        tlx.barrier_wait(full, turn)
        for other in tl.static_range(SIZE):
            total += tlx.local_load(tiles[other])
        for other in tl.static_range(SIZE):
            tlx.barrier_arrive(tlx.remote_view(empty, other))
    store(Y + tl.program_id(0) * 8 * 64, total)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_multicast_and_remote_arrival(device, size):
    clusters = 200 if device.is_gpu else 2
    x = random(clusters * size * 5 * 8, 64)
    y = np.zeros((clusters, size, 8, 64), x.dtype)

    def launch(x, y):
        grid = (clusters * size,)
        return gathering[grid](describe(x, (8, 64)), y, 5, size, ctas_per_cga=(size, 1, 1))

    device.run(launch, x, y)
    assert (y == x.reshape(clusters, size * 5, 8, 64).sum(1, keepdims=True)).all()


@triton.jit
def exchanging(X, Y):
    me = tl.program_id(0)
    with tlx.async_tasks():
        with tlx.async_task(num_warps=1):
            tl.store(X + me, 7 * me)
    tlx.cluster_barrier()
    tl.store(Y + me, tl.load(X + (me ^ 1)))


def test_cluster_barrier_in_a_kernel_with_tasks(device):
    x, y = np.zeros((2, 64), np.int32)
    device.run(lambda x, y: exchanging[(64,)](x, y, ctas_per_cga=(2, 1, 1)), x, y)
    np.testing.assert_array_equal(y, 7 * (np.arange(64) ^ 1))
