import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, WRAPS: tl.constexpr):
    x = tl.load(src + tl.arange(0, 256))
    tl.store(out + tl.arange(0, 32), tl.histogram(x & 31 if WRAPS else x, 32))


def cases():
    x = integers(256, low=-40, high=80, dtype=np.int32)
    if RELEASE >= (3, 4):
        inside = np.bincount(x[(x >= 0) & (x < 32)], minlength=32).astype(np.int32)
        yield Case("outside", kernel, inside, (x,), {"WRAPS": False})
    wrapped = np.bincount(x & 31, minlength=32).astype(np.int32)
    yield Case("inside", kernel, wrapped, (x,), {"WRAPS": True}, hit=False)
