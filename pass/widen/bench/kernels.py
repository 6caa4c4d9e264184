"""Kernels as people write them. `WIDE` adds the fewest casts that make each right when large."""

import triton
import triton.language as tl


@triton.jit
def wide_if(value, WIDE: tl.constexpr):
    if WIDE:
        value = value.to(tl.int64)
    return value


@triton.jit
def add(X, Y, Out, n, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    at = wide_if(tl.program_id(0), WIDE) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Out + at, tl.load(X + at, at < n) + tl.load(Y + at, at < n), at < n)


@triton.jit
def rms_norm(X, Out, n, pitch, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    start = wide_if(tl.program_id(0), WIDE) * pitch
    total = tl.zeros([BLOCK], tl.float32)
    for done in range(0, n, BLOCK):
        at = done + tl.arange(0, BLOCK)
        x = tl.load(X + start + at, at < n, 0.0).to(tl.float32)
        total += x * x
    scale = tl.rsqrt(tl.sum(total) / n + 1e-6)
    for done in range(0, n, BLOCK):
        at = done + tl.arange(0, BLOCK)
        tl.store(Out + start + at, tl.load(X + start + at, at < n) * scale, at < n)


@triton.jit
def channel_scale(X, Scale, Out, n, channels, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    at = wide_if(tl.program_id(0), WIDE) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Out + at, tl.load(X + at, at < n) * tl.load(Scale + at % channels), at < n)


@triton.jit
def embed(Table, Ids, Out, width, ROWS: tl.constexpr, BLOCK: tl.constexpr, WIDE: tl.constexpr):
    rows = wide_if(tl.program_id(0), WIDE) * ROWS + tl.arange(0, ROWS)
    ids, columns = wide_if(tl.load(Ids + rows), WIDE), tl.arange(0, BLOCK)[None, :]
    values = tl.load(Table + ids[:, None] * width + columns, columns < width)
    tl.store(Out + rows[:, None] * width + columns, values, columns < width)


@triton.jit
def matmul(A, B, C, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr, WIDE: tl.constexpr):
    across = tl.cdiv(n, TILE)
    rows = tl.program_id(0) // across * TILE + tl.arange(0, TILE)
    columns = tl.program_id(0) % across * TILE + tl.arange(0, TILE)
    inner = tl.arange(0, DEPTH)
    a = A + wide_if(rows % m, WIDE)[:, None] * k + inner[None, :]
    b = B + inner[:, None] * n + (columns % n)[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    for step in range(tl.cdiv(k, DEPTH)):
        left = tl.load(a, inner[None, :] < k - step * DEPTH, 0.0)
        right = tl.load(b, inner[:, None] < k - step * DEPTH, 0.0)
        total = tl.dot(left, right, total)
        a += DEPTH
        b += DEPTH * n
    inside = (rows < m)[:, None] & (columns < n)[None, :]
    tl.store(C + wide_if(rows, WIDE)[:, None] * n + columns[None, :], total, inside)


@triton.jit
def attention(Q, K, V, Out, n, D: tl.constexpr, TILE: tl.constexpr, WIDE: tl.constexpr):
    head = wide_if(tl.program_id(1), WIDE) * n * D
    rows, d = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, D)
    q = tl.load(Q + head + rows[:, None] * D + d[None, :], (rows < n)[:, None], 0.0)
    peak = tl.full([TILE], -float("inf"), tl.float32)
    weight, total = tl.zeros([TILE], tl.float32), tl.zeros([TILE, D], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        keys = tl.multiple_of(start, TILE) + tl.arange(0, TILE)
        k = tl.load(K + head + keys[:, None] * D + d[None, :], (keys < n)[:, None], 0.0)
        scores = tl.dot(q, tl.trans(k)) * 0.1
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        p, fade = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        v = tl.load(V + head + keys[:, None] * D + d[None, :], (keys < n)[:, None], 0.0)
        total = tl.dot(p.to(v.dtype), v, total * fade[:, None])
        weight, peak = weight * fade + tl.sum(p, 1), higher
    result = total / weight[:, None]
    tl.store(Out + head + rows[:, None] * D + d[None, :], result, (rows < n)[:, None])
