import numpy as np
import triton
import triton.language as tl
from cases import BF16, E5M2, Case


@triton.jit
def kernel(out, src):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(src + i).to(out.dtype.element_ty))


def cases():
    codes = np.arange(256, dtype=np.uint8).view(E5M2)
    for dtype in BF16, np.float32:
        want = codes.astype(np.float32).astype(dtype)
        yield Case(dtype.__name__, kernel, want, (codes,), hit=dtype is BF16)
