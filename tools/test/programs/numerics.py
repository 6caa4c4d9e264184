"""Kernels whose results depend on rounding, or on nothing defined."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def total(x, out, N: tl.constexpr):
    rows = tl.arange(0, 64)
    tl.store(out + rows, tl.sum(tl.load(x + rows[:, None] * N + tl.arange(0, N)[None, :]), 1))


@triton.jit
def product(x, out, PRECISION: tl.constexpr):
    cell = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + cell, tl.dot(tl.load(x + cell), tl.load(x + cell), input_precision=PRECISION))


@triton.jit
def accumulate(x, out):
    i = tl.arange(0, 16)
    tl.atomic_add(out + i, tl.load(x + tl.program_id(0) * 16 + i))


@triton.jit
def unfilled(x, out):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(x + i, mask=i < 10))


@triton.jit
def rotate(x, out):
    i = tl.arange(0, 8192)
    a, b = tl.load(x + i).to(tl.bfloat16), tl.load(x + 8192 + i).to(tl.bfloat16)
    c, d = tl.load(x + 16384 + i).to(tl.bfloat16), tl.load(x + 24576 + i).to(tl.bfloat16)
    tl.store(out + i, a * b - c * d)


@triton.jit
def ticket(x, out):
    tl.store(out + tl.program_id(0), tl.atomic_add(x, 1))


x = np.random.default_rng(0).standard_normal(64 * 512).astype(np.float32)
total[(1,)](x, np.zeros(64, np.float32), 512)
for precision in ("tf32", "ieee"):
    product[(1,)](x, np.zeros(1024, np.float32), precision)
accumulate[(2048,)](x, np.zeros(16, np.float32))
unfilled[(1,)](x, np.zeros(16, np.float32))
rotate[(1,)](x, np.zeros(8192, np.float32))
ticket[(8,)](np.zeros(1, np.int32), np.zeros(8, np.int32))
