import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, OVERWRITES: tl.constexpr):
    lane = tl.arange(0, 128)
    flag = n > 0
    old = tl.load(src + lane, flag)
    if OVERWRITES:
        tl.store(src + lane, lane)
    tl.store(out + lane, old if flag else lane)


def cases():
    x = integers(128, dtype=np.int32)
    yield Case("past-a-store", kernel, x, (x, 3), {"OVERWRITES": True})
    yield Case("at-once", kernel, x, (x, 3), {"OVERWRITES": False}, hit=False)
