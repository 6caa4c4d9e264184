import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.fdiv(3.0, tl.load(src + i)))


def cases():
    x = np.array([1, 2, -4, 0.5])
    for dtype in np.float64, np.float16, np.float32:
        yield Case(dtype.__name__, kernel, 3 / x, (x.astype(dtype),), hit=dtype != np.float32)
