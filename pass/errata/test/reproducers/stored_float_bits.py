import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case, integers


@triton.jit
def kernel(out, src, BITS: tl.constexpr):
    i = tl.arange(0, 128)
    x = tl.load(src + i)
    tl.store(out + i, (x * x).to(tl.int16, bitcast=BITS).to(tl.int8))


def cases():
    for dtype in np.float16, BF16:
        x = integers(128, low=5, high=12, dtype=dtype)
        want = (x * x).view(np.int16).astype(np.int8)
        yield Case(dtype.__name__, kernel, want, (x,), {"BITS": True})
    yield Case("value", kernel, (x * x).astype(np.int8), (x,), {"BITS": False}, hit=False)
