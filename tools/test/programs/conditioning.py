"""Kernels in which a little rounding goes a long way."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def kernel(x, out, WHAT: tl.constexpr):
    i = tl.arange(0, 256)
    row = tl.load(x + tl.program_id(0) * 256 + i)
    mean = tl.sum(row) / 256
    variance = tl.sum(row * row) / 256 - mean * mean
    if WHAT == "deviation":
        result = tl.sqrt(variance)
    elif WHAT == "negative":
        result = tl.sqrt(variance - 1e-7)
    elif WHAT == "reciprocal":
        result = 1 / (variance + 1e-7)
    elif WHAT == "overflow":
        result = (mean * 65519.99).to(tl.float16).to(tl.float32)
    elif WHAT == "choice":
        result = tl.where(mean >= 1, 1000.0, 2.0)
    elif WHAT == "index":
        result = tl.where(mean >= 1, 1000, 2)
    else:
        result = tl.sum(tl.load(x + i, mask=i < 200))
    tl.store(out + tl.program_id(0), result)


for what in ("deviation", "negative", "reciprocal", "overflow", "choice", "index", "unfilled"):
    out = np.full(2, 7, np.int32 if what == "index" else np.float32)
    kernel[(2,)](np.ones(512, np.float32), out, what)
