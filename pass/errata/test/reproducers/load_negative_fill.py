import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, FILL: tl.constexpr):
    i = tl.arange(0, 2048)
    tl.store(out + i, tl.load(src + i, i < n, FILL))


def cases():
    for dtype, fill, hit in (
        (np.int8, -5, True),
        (np.int16, -300, True),
        (np.uint8, 200, True),
        (np.int8, -1, False),
        (np.int32, -5, False),
    ):
        x = integers(2048, dtype=dtype)
        want = np.where(np.arange(2048) < 640, x, dtype(fill))
        yield Case(f"{dtype.__name__}-{fill}", kernel, want, (x, 640), {"FILL": fill}, hit=hit)
