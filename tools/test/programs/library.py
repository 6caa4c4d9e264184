"""Helpers whose names clash with those of assorted.py."""

import triton
import triton.language as tl

SCALE = tl.constexpr(3)


@triton.jit
def step(x, offset):
    return x * SCALE + offset
