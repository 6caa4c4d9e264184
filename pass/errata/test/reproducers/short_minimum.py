import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    i = tl.arange(0, 4)
    tl.store(out + i, (-tl.load(src + i)).to(tl.int32))


def cases():
    for dtype in np.int16, np.int32:
        x = np.array([-32768, -1, 0, 32767], dtype)
        yield Case(dtype.__name__, kernel, (-x).astype(np.int32), (x,), hit=dtype is np.int16)
