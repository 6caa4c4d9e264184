"""Kernels that Triton's front end may misread, and others that its interpreter does.

Each result that should be as in Python is printed with whether it is.
"""

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice

import triton_graft_cpu  # noqa: F401


@triton.jit
def counter_after_loop(out, n):
    start = 0
    for start in range(0, n, 4):  # noqa: B007
        pass
    tl.store(out, start + 1)


@triton.jit
def negative_step(out, n):
    total = 0
    for i in range(n, 0, 7 - n):
        total += i
    tl.store(out, total)


@triton.jit
def meant_otherwise(out, n):
    """Triton means each of these otherwise than Python does, on purpose."""
    lanes = tl.arange(0, 4)
    for i in range(n):
        tl.store(out + i, (i - 7) // 2 + (min(n, 3) - 8) % 3)
    one, other = -7, 2
    tl.store(out + 12 + lanes, one // other + tl.sum(lanes), lanes > 0 and lanes < 3)


@triton.jit
def narrow_floats(x, out):
    """The interpreter would cut the bits off a bfloat16, and add them as integers."""
    lanes = tl.arange(0, 4)
    value = (tl.load(x + lanes) * 1.7).to(tl.bfloat16)
    tl.store(out + lanes, value + value * 3 + tl.sum(value) * libdevice.tanh(0.1 * lanes))


@triton.jit
def not_a_number(x, out):
    """The interpreter's maximum would be NaN."""
    lanes = tl.arange(0, 4)
    tl.store(out + lanes, tl.maximum(tl.log(tl.load(x + lanes) - 2), 1.0))


for kernel, expected in (counter_after_loop, 9), (negative_step, 22):
    kernel[(1,)](out := np.zeros(1, np.int32), 10)
    print(kernel.__name__, out[0] == expected)
meant_otherwise[(1,)](np.zeros(16, np.int32), 10)
x = np.arange(1, 5, dtype=np.float32)
narrow_floats[(1,)](x, np.zeros(4, ml_dtypes.bfloat16))
not_a_number[(1,)](x, np.zeros(4, np.float32))
