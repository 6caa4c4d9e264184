import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, lhs, rhs, DIVISOR: tl.constexpr):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(lhs + i) % (tl.load(rhs + i) if DIVISOR is None else DIVISOR))


def cases():
    for dtype in np.float32, np.float64:
        x = np.array([1, 1e9, 1e20, 2**30, 5.5, 1e30, 6, -1e9 - 64], dtype)
        y = np.array([0.1, 3, 7, 3, 2, 1e-20, 0.3, 7], dtype)
        yield Case(dtype.__name__, kernel, np.fmod(x, y), (x, y), {"DIVISOR": None})
    yield Case("by-two", kernel, np.abs(x) % 2, (np.abs(x), y), {"DIVISOR": 2.0}, hit=False)
