"""Kernels with masks on the hot path. With MANUAL set, each is split by hand."""

import triton
import triton.language as tl


@triton.jit
def _attention_blocks(
    state, q, K, V, rows, begin, end, n, D: tl.constexpr, BN: tl.constexpr, MASKED: tl.constexpr
):
    acc, denominator, peak = state
    lanes = tl.arange(0, D)
    for block in range(begin, end, BN):
        keys = block + tl.arange(0, BN)
        k_at = K + keys[None, :] * D + lanes[:, None]
        v_at = V + keys[:, None] * D + lanes[None, :]
        k = tl.load(k_at, keys[None, :] < n, 0.0) if MASKED else tl.load(k_at)
        scores = tl.dot(q, k) * 0.125
        if MASKED:
            visible = (keys[None, :] <= rows[:, None]) & (keys[None, :] < n)
            scores = tl.where(visible, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        v = tl.load(v_at, keys[:, None] < n, 0.0) if MASKED else tl.load(v_at)
        acc = tl.dot(weights.to(v.dtype), v, acc * decay[:, None])
        denominator = denominator * decay + tl.sum(weights, 1)
        peak = new_peak
    return acc, denominator, peak


@triton.jit
def attention(
    Q, K, V, Out, n, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, MANUAL: tl.constexpr
):
    head = tl.program_id(1).to(tl.int64) * n * D
    top = tl.program_id(0) * BM
    rows = top + tl.arange(0, BM)
    at = head + rows[:, None] * D + tl.arange(0, D)[None, :]
    q = tl.load(Q + at, rows[:, None] < n, 0.0)
    state = (
        tl.zeros([BM, D], tl.float32),
        tl.zeros([BM], tl.float32),
        tl.full([BM], -1e30, tl.float32),
    )
    if MANUAL:
        state = _attention_blocks(state, q, K + head, V + head, rows, 0, top, n, D, BN, False)
    begin = top if MANUAL else 0
    state = _attention_blocks(state, q, K + head, V + head, rows, begin, top + BM, n, D, BN, True)
    tl.store(Out + at, state[0] / state[1][:, None], rows[:, None] < n)


@triton.jit
def matmul(
    A, B, C, n, k, pitch, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, MANUAL: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    inner = tl.arange(0, BK)
    A += rows * pitch + inner[None, :]
    B += inner[:, None] * n + columns
    total = tl.zeros([BM, BN], tl.float32)
    for done in range(0, k // BK * BK if MANUAL else k, BK):
        a = tl.load(A) if MANUAL else tl.load(A, done + inner[None, :] < k, 0.0)
        b = tl.load(B) if MANUAL else tl.load(B, done + inner[:, None] < k, 0.0)
        total = tl.dot(a, b, total)
        A += BK
        B += BK * n
    if MANUAL and k % BK != 0:
        a = tl.load(A, inner[None, :] < k % BK, 0.0)
        total = tl.dot(a, tl.load(B, inner[:, None] < k % BK, 0.0), total)
    tl.store(C + rows * n + columns, total)


@triton.jit
def rms_norm(X, Y, n, pitch, BLOCK: tl.constexpr, MANUAL: tl.constexpr):
    lanes = tl.arange(0, BLOCK)
    X += tl.program_id(0).to(tl.int64) * pitch + lanes
    Y += tl.program_id(0).to(tl.int64) * pitch + lanes
    unmasked = n // BLOCK * BLOCK if MANUAL else 0
    energy = tl.zeros([BLOCK], tl.float32)
    for done in range(0, unmasked, BLOCK):
        x = tl.load(X + done).to(tl.float32)
        energy += x * x
    for done in range(unmasked, n, BLOCK):
        x = tl.load(X + done, done + lanes < n, 0.0).to(tl.float32)
        energy += x * x
    gain = tl.rsqrt(tl.sum(energy) / n)
    for done in range(0, unmasked, BLOCK):
        tl.store(Y + done, tl.load(X + done) * gain)
    for done in range(unmasked, n, BLOCK):
        inside = done + lanes < n
        tl.store(Y + done, tl.load(X + done, inside) * gain, inside)


@triton.jit
def add(X, Y, Out, n, BLOCK: tl.constexpr, MANUAL: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if MANUAL and (tl.program_id(0) + 1) * BLOCK <= n:
        tl.store(Out + at, tl.load(X + at) + tl.load(Y + at))
    else:
        inside = at < n
        tl.store(Out + at, tl.load(X + at, inside) + tl.load(Y + at, inside), inside)
