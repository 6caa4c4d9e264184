"""`C = A @ B` in five steps, from plain Triton to clusters of warp-specialised programs."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_tlx as tlx

BM, BN, BK = tl.constexpr(128), tl.constexpr(256), tl.constexpr(64)
SLOTS = tl.constexpr(4)
# Programs that run together share this many rows of tiles, so that B stays in the L2 cache.
BAND = tl.constexpr(16)


@triton.jit
def corner(tile, M, N, CLUSTER: tl.constexpr = 1):
    """The first row and column of a tile of C. A cluster's tiles lie one under another."""
    rows, columns = tl.cdiv(M, BM * CLUSTER) * CLUSTER, tl.cdiv(N, BN)
    band, inside = tile // (BAND * columns), tile % (BAND * columns)
    height = tl.minimum(rows - band * BAND, BAND)
    return (band * BAND + inside % height) * BM, inside // height * BN


@triton.jit
def plain(A, B, C, M, N, K):
    row, column = corner(tl.program_id(0), M, N)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        total = tl.dot(A.load([row, k]), B.load([k, column]), total)
    C.store([row, column], total.to(C.dtype))


@triton.jit
def fetch(A, B, a, b, full, row, column, step, steps):
    slot = step % SLOTS
    tlx.barrier_expect_bytes(full[slot], (BM + BN) * BK * tlx.size_of(A.dtype), step < steps)
    tlx.async_descriptor_load(A, a[slot], [row, step * BK], full[slot], step < steps)
    tlx.async_descriptor_load(B, b[slot], [step * BK, column], full[slot], step < steps)


@triton.jit
def pipelined(A, B, C, M, N, K):
    a = tlx.local_alloc((BM, BK), A.dtype, SLOTS)
    b = tlx.local_alloc((BK, BN), B.dtype, SLOTS)
    full = tlx.alloc_barriers(SLOTS)
    row, column = corner(tl.program_id(0), M, N)
    steps = tl.cdiv(K, BK)
    for step in tl.static_range(SLOTS - 1):
        fetch(A, B, a, b, full, row, column, step, steps)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(steps):
        slot = step % SLOTS
        tlx.barrier_wait(full[slot], step // SLOTS)
        total = tlx.async_dot(a[slot], b[slot], total)
        total = tlx.async_dot_wait(1, total)  # The dot before this one has now left its slot.
        fetch(A, B, a, b, full, row, column, step + SLOTS - 1, steps)
    total = tlx.async_dot_wait(0, total)
    C.store([row, column], total.to(C.dtype))


@triton.jit
def produce(A, B, a, b, full, empty, step, row, column, k, CLUSTER: tl.constexpr):
    slot = step % SLOTS
    tlx.barrier_wait(empty[slot], step // SLOTS + 1)
    tlx.barrier_expect_bytes(full[slot], (BM + BN) * BK * tlx.size_of(A.dtype))
    tlx.async_descriptor_load(A, a[slot], [row, k], full[slot])
    if CLUSTER == 1:
        tlx.async_descriptor_load(B, b[slot], [k, column], full[slot])
    else:
        # Each program fetches half of B's tile, for both.
        rank = tlx.cluster_cta_rank()
        part = tlx.local_slice(b[slot], [0, 0], [BK, BN // 2])
        if rank == 1:
            part = tlx.local_slice(b[slot], [0, BN // 2], [BK, BN // 2])
        at = [k, column + rank * (BN // 2)]
        tlx.async_descriptor_load(B, part, at, full[slot], multicast_targets=[0, 1])


@triton.jit
def release(empty, step, is_due, CLUSTER: tl.constexpr):
    """Frees the slot of the step before, in every program that writes into it."""
    barrier = empty[(step - 1) % SLOTS]
    if CLUSTER == 1:
        tlx.barrier_arrive(barrier, pred=is_due)
    else:
        for rank in tl.static_range(CLUSTER):
            tlx.barrier_arrive(barrier, remote_cta_rank=rank, pred=is_due)


@triton.jit
def consume(a, b, full, empty, step, total, is_under_way, CLUSTER: tl.constexpr):
    slot = step % SLOTS
    tlx.barrier_wait(full[slot], step // SLOTS)
    total = tlx.async_dot(a[slot], b[slot], total, use_acc=is_under_way)
    total = tlx.async_dot_wait(1, total)
    release(empty, step, is_under_way, CLUSTER)
    return total


@triton.jit
def store_half(C, buffer, half, row, column):
    tlx.async_descriptor_store_wait(0, read_only=True)
    tlx.local_store(buffer, half)
    tlx.async_descriptor_store(C, buffer, [row, column])


@triton.jit
def halves(block):
    return block.reshape(BM, 2, BN // 2).permute(0, 2, 1).split()


@triton.jit
def specialized(A, B, C, M, N, K, DEFER: tl.constexpr, CLUSTER: tl.constexpr):
    a = tlx.local_alloc((BM, BK), A.dtype, SLOTS)
    b = tlx.local_alloc((BK, BN), B.dtype, SLOTS)
    c = tlx.local_alloc((BM, BN // 2), C.dtype, 1)
    full = tlx.alloc_barriers(SLOTS)
    empty = tlx.alloc_barriers(SLOTS, arrive_count=CLUSTER)
    first, tiles = tl.program_id(0), tl.cdiv(M, BM * CLUSTER) * CLUSTER * tl.cdiv(N, BN)

    with tlx.async_tasks():
        with tlx.async_task(num_warps=1, registers=40):
            step = 0
            for tile in range(first, tiles, tl.num_programs(0)):
                row, column = corner(tile, M, N, CLUSTER)
                for k in range(0, K, BK):
                    produce(A, B, a, b, full, empty, step, row, column, k, CLUSTER)
                    step += 1

        with tlx.async_task("default"):
            step, row, column = 0, 0, 0
            total, right = tl.zeros((BM, BN), tl.float32), tl.zeros((BM, BN // 2), C.dtype)
            due = tl.minimum(2, tl.cdiv(K, BK) - 1) * BK
            for tile in range(first, tiles, tl.num_programs(0)):
                for k in range(0, K, BK):
                    total = consume(a, b, full, empty, step, total, k > 0, CLUSTER)
                    if DEFER:
                        # The previous tile's second half goes out while this tile's dots run.
                        if (k == due) & (tile != first):
                            store_half(C, c, right, row, column)
                    step += 1
                total = tlx.async_dot_wait(0, total)
                release(empty, step, True, CLUSTER)
                left, right = halves(total.to(C.dtype))
                row, column = corner(tile, M, N, CLUSTER)
                store_half(C, c, left, row, column)
                column += BN // 2
                if not DEFER:
                    store_half(C, c, right, row, column)
            if DEFER:
                store_half(C, c, right, row, column)


def describe(matrix, *block):
    """Takes a row-major tensor or NumPy array."""
    shape = list(matrix.shape)
    return TensorDescriptor(matrix, shape, [shape[1], 1], [int(each) for each in block])


def matmul(a, b, c, step="deferred", programs=132):
    """Writes `a @ b` into `c`. `programs` is the number of the GPU's multiprocessors."""
    (m, k), n = a.shape, b.shape[1]
    defer, cluster = step != "specialized", 2 if step == "clustered" else 1
    tiles = triton.cdiv(m, int(BM) * cluster) * cluster * triton.cdiv(n, int(BN))
    inputs = describe(a, BM, BK), describe(b, BK, BN // cluster)
    if step in ("plain", "pipelined"):
        kernel = plain if step == "plain" else pipelined
        return kernel[(tiles,)](*inputs, describe(c, BM, BN), m, n, k, num_warps=8, num_stages=4)
    grid = (min(tiles, programs // cluster * cluster),)
    options = {"num_warps": 8, "ctas_per_cga": (cluster, 1, 1)}
    return specialized[grid](*inputs, describe(c, BM, BN // 2), m, n, k, defer, cluster, **options)
