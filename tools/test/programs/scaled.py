"""Scaled dots of 8-bit and of 4-bit floats."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def scaled(a, scales, b, out, FORMAT: tl.constexpr, BYTES: tl.constexpr):
    rows, depth = tl.arange(0, 32), tl.arange(0, 64)
    left = tl.load(a + rows[:, None] * BYTES + tl.arange(0, BYTES)[None, :])
    scale = tl.load(scales + rows[:, None] * 2 + tl.arange(0, 2)[None, :])
    right = tl.load(b + depth[:, None] * 32 + rows[None, :]).to(tl.bfloat16)
    product = tl.dot_scaled(left, scale, FORMAT, right, None, "bf16")
    tl.store(out + rows[:, None] * 32 + rows[None, :], product)


random = np.random.default_rng(0)
for name, width in ("e4m3", 64), ("e2m1", 32):
    a = random.integers(0, 256, (32, width), np.uint8) & 0xBF  # No NaN.
    scales = random.integers(125, 129, (32, 2), np.uint8)
    b, out = random.standard_normal((64, 32), np.float32), np.zeros((32, 32), np.float32)
    scaled[(1,)](a, scales, b, out, name, width)
