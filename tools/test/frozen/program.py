"""What Graft 0.1.0 recorded as `version1`, on Triton 3.6 with `--per-kernel 2`."""

import numpy as np
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import triton_graft_cpu  # noqa: F401


@triton.jit
def views(x, pair, stride, limit, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(pair[0] + i, tl.minimum(tl.load(x + i * stride) + pair[1], limit))


@triton.jit
def described(blocks, out):
    tl.store(out + tl.arange(0, 16), tl.sum(blocks.load([2, 0]), 0))


@triton.jit
def fill(x, n):
    tl.store(x + tl.arange(0, 4), n)


data = np.arange(32, dtype=np.float32)
views[(1,)](data[1:16:2], (data[20:28], 7), 2, float("inf"), 8)
table = np.arange(64, dtype=np.float32).reshape(4, 16)
described[(1,)](TensorDescriptor(table, [4, 16], [16, 1], [2, 16]), np.zeros(16, np.float32))
for n in (2, 3, 4):
    fill[(1,)](np.zeros(4, np.int32), n)
