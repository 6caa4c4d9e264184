"""One kernel that Triton pipelines, between two that it does not."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def before(x):
    tl.store(x, 1)


@triton.jit
def looping(x, out, n):
    total = tl.zeros((512,), tl.int32)
    for first in tl.range(0, n, 512, num_stages=3):
        total += tl.load(x + first + tl.arange(0, 512))
    tl.store(out + tl.arange(0, 512), total)


@triton.jit
def trailing(x):
    tl.store(x, 2)


data = np.arange(2048, dtype=np.int32)
before[(1,)](data)
looping[(1,)](data, np.zeros(512, np.int32), 2048)
trailing[(1,)](data)
