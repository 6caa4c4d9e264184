import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src):
    tl.store(out + tl.arange(0, 256), tl.histogram(tl.load(src + tl.arange(0, 1024)) & 255, 256))


def cases():
    for dtype in np.uint8, np.int16, np.int64, np.int32:
        x = integers(1024, low=0, high=256, dtype=dtype)
        want = np.bincount(x, minlength=256).astype(np.int32)
        yield Case(dtype.__name__, kernel, want, (x,), hit=dtype is not np.int32)
