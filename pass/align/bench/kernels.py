"""Plainly written kernels, and the forms that one would give them by hand."""

import triton
import triton.language as tl


@triton.jit
def cut(first, n):
    """Where the aligned middle of a row of halves begins, its length, and the lanes of the ends."""
    head = tl.minimum(-first.to(tl.int32) & 7, n)
    length, lane = (n - head) // 8 * 8, tl.arange(0, 16)
    ends = tl.where(lane < 8, lane, lane - 8 + head + length)
    return tl.multiple_of(first + head, 8), length, first + ends, ends < tl.where(lane < 8, head, n)


@triton.jit
def gate_at(X, Y, Out, at, mask):
    y = tl.load(Y + at, mask).to(tl.float32)
    tl.store(Out + at, tl.load(X + at, mask) * y * tl.sigmoid(y), mask)


@triton.jit
def gate(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    first, lane = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK)
    if BY_HAND:
        middle, length, ends, is_end = cut(first, n)
        gate_at(X, Y, Out, ends, is_end)
        gate_at(X, Y, Out, middle + lane, lane < length)
    else:
        gate_at(X, Y, Out, first + lane, lane < n)


@triton.jit
def absorb(X, at, mask, peak, total):
    x = tl.load(X + at, mask, other=-6e4).to(tl.float32)
    higher = tl.maximum(peak, tl.max(x, 0))
    return higher, total * tl.exp(peak - higher) + tl.sum(tl.exp(x - higher), 0)


@triton.jit
def normalize(X, at, mask, peak, total):
    tl.store(X + at, tl.exp(tl.load(X + at, mask).to(tl.float32) - peak) / total, mask)


@triton.jit
def softmax_in_place(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    first, lane, peak, total = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK), -6e4, 0.0
    if BY_HAND:
        first, n, ends, is_end = cut(first, n)
        peak, total = absorb(X, ends, is_end, peak, total)
    for start in range(0, n, BLOCK):
        peak, total = absorb(X + first, start + lane, start + lane < n, peak, total)
    for start in range(0, n, BLOCK):
        normalize(X + first, start + lane, start + lane < n, peak, total)
    if BY_HAND:
        normalize(X, ends, is_end, peak, total)


@triton.jit
def softmax(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    first, lane = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK)
    x = tl.load(X + first + lane, lane < n, other=-6e4).to(tl.float32)
    x = tl.exp(x - tl.max(x, 0))
    tl.store(Out + first + lane, x / tl.sum(x, 0), lane < n)


@triton.jit
def add_bias(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    first, lane = tl.program_id(0).to(tl.int64) * n, tl.arange(0, BLOCK)
    x = tl.load(X + first + lane, lane < n) + tl.load(Y + lane, lane < n)
    tl.store(Out + first + lane, x, lane < n)


@triton.jit
def unpad(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    row, lane = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    tl.store(Out + row * n + lane, tl.load(X + row * (n + 3) + lane, lane < n), lane < n)


@triton.jit
def quotient(i, d, magic, BY_HAND: tl.constexpr):
    """By hand, `magic` is 2^40 / d rounded up, which is exact while `i * d` is below 2^40."""
    return ((i.to(tl.int64) * magic) >> 40).to(tl.int32) if BY_HAND else i // d


@triton.jit
def channel_scale(
    X, Y, Out, n, area: tl.int64, channels: tl.int64, by_area: tl.int64, by_channels: tl.int64,
    BLOCK: tl.constexpr, BY_HAND: tl.constexpr,
):  # fmt: skip
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    plane = quotient(at, area, by_area, BY_HAND)
    if BY_HAND:
        channel = plane - quotient(plane, channels, by_channels, True) * channels.to(tl.int32)
    else:
        channel = plane % channels
    tl.store(Out + at, tl.load(X + at, at < n) * tl.load(Y + channel, at < n), at < n)


@triton.jit
def channel_scale_far(X, Y, Out, n, area, channels, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Out + at, tl.load(X + at, at < n) * tl.load(Y + at // area % channels, at < n), at < n)


@triton.jit
def matmul(X, Y, Out, n, BLOCK: tl.constexpr, BY_HAND: tl.constexpr):
    """Square matrices. By hand, the size is known to be a multiple of 8."""
    if BY_HAND:
        n = n // 8 * 8
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, n, 64):
        k = start + tl.arange(0, 64)
        x = tl.load(X + rows * n + k[None, :], (rows < n) & (k[None, :] < n), other=0)
        y = tl.load(Y + k[:, None] * n + columns, (k[:, None] < n) & (columns < n), other=0)
        total = tl.dot(x, y, total)
    tl.store(Out + rows * n + columns, total, (rows < n) & (columns < n))
