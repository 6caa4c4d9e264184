import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case


@triton.jit
def kernel(out, src, ZERO: tl.constexpr):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.full([4], ZERO, out.dtype.element_ty))
    tl.store(out + 4 + i, tl.load(src + i, i < 0, ZERO))
    tl.store(out + 8 + i, tl.where(i < 0, 1.0, ZERO))


def cases():
    for dtype in np.float32, BF16, np.float64:
        yield Case(
            dtype.__name__, kernel, np.full(12, -0.0, dtype), (np.ones(4, dtype),), {"ZERO": -0.0}
        )
    zeros = np.zeros(12, np.float16)
    yield Case("positive", kernel, zeros, (zeros,), {"ZERO": 0.0}, hit=False)
