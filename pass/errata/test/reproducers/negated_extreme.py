import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def largest(out, src, NEGATE: tl.constexpr):
    i = tl.arange(0, 32)
    x = tl.load(src + i[:, None] * 4 + tl.arange(0, 4)[None, :])
    tl.store(out + i, tl.max(-x if NEGATE else x, 1))


@triton.jit
def smallest_of_three(out, src):
    i = tl.arange(0, 32)
    a, b, c = tl.load(src + i), tl.load(src + 32 + i), tl.load(src + 64 + i)
    tl.store(out + i, tl.minimum(tl.minimum(a, -b), c))


def cases():
    x, options = integers(4, 32, dtype=np.int32), {"num_warps": 1}
    rows = x.reshape(32, 4)
    yield Case("max", largest, (-rows).max(1), (x,), {"NEGATE": True}, options)
    yield Case("plain", largest, rows.max(1), (x,), {"NEGATE": False}, options, hit=False)
    for dtype in np.int32, np.int16:
        yield Case(dtype.__name__, smallest_of_three, -x[1].astype(dtype), (x.astype(dtype),))
