import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    i = tl.arange(0, 512)
    x = tl.load(src + i).to(tl.float8e4b15, bitcast=True).to(out.dtype.element_ty)
    tl.store(out + i, x * 1024 * 1024)


def cases():
    ones = np.full(512, 0x78, np.uint8)
    for dtype in np.float64, np.float32:
        want = np.full(512, 2**20, dtype)
        yield Case(dtype.__name__, kernel, want, (ones,), hit=dtype == np.float64, on_cpu=False)
