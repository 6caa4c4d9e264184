"""Kernels that run on the CPU and not on every GPU."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def hints(x, n):
    i = tl.arange(0, 64)
    value = tl.load(x + i)
    for k in tl.static_range(10):
        value = value * tl.load(x + (i + k) % 64) + k
        if n > k:
            tl.store(x + i, value)
    value += tl.load(x + 64 + i, cache_modifier=".cg", eviction_policy="evict_first")
    tl.store(x + i, value)


@triton.jit
def hungry(x, steps):
    cell = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for k in range(steps):
        total = tl.dot(tl.load(x + k * 4096 + cell), tl.load(x + k * 4096 + 4096 + cell), total)
    tl.store(x + cell, total.to(tl.float16))


hints[(1,)](np.zeros(128, np.float32), 3)
hungry[(1,)](np.zeros(3 * 4096, np.float16), 2, num_stages=9, maxnreg=32)
