"""Attention's forward pass. Two tasks take turns, so that one's softmax hides the other's dots."""

import math

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_tlx as tlx

# Each of the two tasks has ROWS queries, and takes KEYS keys at a time.
ROWS, KEYS = tl.constexpr(64), tl.constexpr(128)
SLOTS = tl.constexpr(2)
# The named barrier at which the first task waits for its turn. The second has the next.
TURN = tl.constexpr(8)


@triton.jit
def locate(tile, length, CAUSAL: tl.constexpr):
    """A tile's head, its first query, and its number of blocks of keys."""
    blocks = tl.cdiv(length, KEYS)
    head, block = tile // blocks, tile % blocks
    if CAUSAL:
        # Long and short tiles alternate, so that every program has as much to do.
        block = tl.where(block % 2 == 0, blocks - 1 - block // 2, block // 2)
        blocks = block + 1
    return head, block * KEYS, blocks


@triton.jit
def tile_of(number, CAUSAL: tl.constexpr):
    """The tile that this program takes as its `number`th."""
    run: tl.constexpr = 2 if CAUSAL else 1
    return (number // run * tl.num_programs(0) + tl.program_id(0)) * run + number % run


@triton.jit
def fill(X, buffers, full, empty, step, head, start):
    slot = step % SLOTS
    tlx.barrier_wait(empty[slot], step // SLOTS + 1)
    tlx.barrier_expect_bytes(full[slot], KEYS * buffers.shape[1] * tlx.size_of(X.dtype))
    tlx.async_descriptor_load(X, buffers[slot], [head, start, 0], full[slot])


@triton.jit
def softmax_step(scores, peak, total, scale):
    new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
    weights = tl.exp2(scores * scale - new_peak[:, None])
    decay = tl.exp2(peak - new_peak)
    return weights, new_peak, total * decay + tl.sum(weights, 1), decay


@triton.jit
def forward(Q, K, V, Out, heads, length, scale, DIM: tl.constexpr, CAUSAL: tl.constexpr):
    q = tlx.local_alloc((ROWS, DIM), Q.dtype, 2)
    k = tlx.local_alloc((KEYS, DIM), K.dtype, SLOTS)
    v = tlx.local_alloc((KEYS, DIM), V.dtype, SLOTS)
    out = tlx.local_alloc((ROWS, DIM), Out.dtype, 2)
    q_full, q_empty = tlx.alloc_barriers(2), tlx.alloc_barriers(2)
    k_full, k_empty = tlx.alloc_barriers(SLOTS), tlx.alloc_barriers(SLOTS, 2)
    v_full, v_empty = tlx.alloc_barriers(SLOTS), tlx.alloc_barriers(SLOTS, 2)
    tiles = heads * tl.cdiv(length, KEYS)

    with tlx.async_tasks():
        with tlx.async_task("default"):
            step, number = 0, 0
            while tile_of(number, CAUSAL) < tiles:
                head, first, blocks = locate(tile_of(number, CAUSAL), length, CAUSAL)
                # The keys go from last to first, so that only the first step needs a mask.
                fill(K, k, k_full, k_empty, step, head, (blocks - 1) * KEYS)
                for task in tl.static_range(2):
                    tlx.barrier_wait(q_empty[task], number + 1)
                    tlx.barrier_expect_bytes(q_full[task], ROWS * DIM * tlx.size_of(Q.dtype))
                    at = [head, first + task * ROWS, 0]
                    tlx.async_descriptor_load(Q, q[task], at, q_full[task])
                for block in range(blocks - 1, 0, -1):
                    fill(K, k, k_full, k_empty, step + 1, head, (block - 1) * KEYS)
                    fill(V, v, v_full, v_empty, step, head, block * KEYS)
                    step += 1
                fill(V, v, v_full, v_empty, step, head, 0)
                step, number = step + 1, number + 1

        with tlx.async_task(num_warps=4, registers=232, replicate=2):
            me: tl.constexpr = tlx.async_task_replica_id()
            if me == 1:
                tlx.named_barrier_arrive(TURN, 256)
            step, number = 0, 0
            while tile_of(number, CAUSAL) < tiles:
                head, first, blocks = locate(tile_of(number, CAUSAL), length, CAUSAL)
                first += me * ROWS
                tlx.barrier_wait(q_full[me], number)
                tlx.barrier_wait(k_full[step % SLOTS], step // SLOTS)
                tlx.named_barrier_wait(TURN + me, 256)
                scores = tlx.async_dot(q[me], tlx.local_trans(k[step % SLOTS]))
                tlx.named_barrier_arrive(TURN + 1 - me, 256)
                scores = tlx.async_dot_wait(0, scores)
                tlx.barrier_arrive(k_empty[step % SLOTS])

                keys = (blocks - 1) * KEYS + tl.arange(0, KEYS)[None, :]
                last = first + tl.arange(0, ROWS)[:, None] if CAUSAL else length - 1
                scores = tl.where(keys <= last, scores, -float("inf"))
                peak = tl.full((ROWS,), -float("inf"), tl.float32)
                total = tl.zeros((ROWS,), tl.float32)
                weights, peak, total, decay = softmax_step(scores, peak, total, scale)
                p = weights.to(V.dtype)
                result = tl.zeros((ROWS, DIM), tl.float32)
                for _ in range(blocks - 1):
                    slot, ahead = step % SLOTS, (step + 1) % SLOTS
                    tlx.barrier_wait(k_full[ahead], (step + 1) // SLOTS)
                    tlx.named_barrier_wait(TURN + me, 256)
                    scores = tlx.async_dot(q[me], tlx.local_trans(k[ahead]))
                    tlx.barrier_wait(v_full[slot], step // SLOTS)
                    result = tlx.async_dot(p, v[slot], result)
                    tlx.named_barrier_arrive(TURN + 1 - me, 256)
                    scores = tlx.async_dot_wait(1, scores)
                    tlx.barrier_arrive(k_empty[ahead])
                    weights, peak, total, decay = softmax_step(scores, peak, total, scale)
                    result = tlx.async_dot_wait(0, result)
                    tlx.barrier_arrive(v_empty[slot])
                    p = weights.to(V.dtype)
                    result *= decay[:, None]
                    step += 1
                tlx.barrier_arrive(q_empty[me])
                tlx.barrier_wait(v_full[step % SLOTS], step // SLOTS)
                result = tlx.async_dot_wait(0, tlx.async_dot(p, v[step % SLOTS], result))
                tlx.barrier_arrive(v_empty[step % SLOTS])

                tlx.async_descriptor_store_wait(0, read_only=True)
                tlx.local_store(out[me], (result * (1 / total)[:, None]).to(Out.dtype))
                tlx.async_descriptor_store(Out, out[me], [head, first, 0])
                step, number = step + 1, number + 1
            if me == 0:
                tlx.named_barrier_wait(TURN, 256)


def attention(q, k, v, out, causal=False, programs=132):
    """Each is a contiguous (heads, length, dim) tensor or array, and `out` gets the result."""
    heads, length, dim = q.shape

    def describe(x, rows):
        return TensorDescriptor(
            x, [heads, length, dim], [length * dim, dim, 1], [1, int(rows), dim]
        )

    blocks = describe(q, ROWS), describe(k, KEYS), describe(v, KEYS), describe(out, ROWS)
    scale = math.log2(math.e) / math.sqrt(dim)
    return forward[(programs,)](*blocks, heads, length, scale, dim, causal)
