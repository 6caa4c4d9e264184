import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, EQUAL: tl.constexpr):
    i = tl.arange(0, 128)
    x = tl.load(src + i)
    # LLVM finds this to be 3 too late to simplify the comparison.
    three = tl.load(src + i, False, 0).to(tl.uint8) + 3
    one = tl.full([128], 1, tl.uint8)
    chosen = tl.where(x <= 4, three, one)
    greater = tl.maximum(one, chosen ^ three)
    tl.store(out + i, chosen)
    tl.store(out + 128 + i, tl.where(greater == one, x, 0) if EQUAL else greater)


def cases():
    x = integers(128, dtype=np.int8)
    chosen = np.where(x <= 4, 3, 1)
    yield Case("equal", kernel, np.int8([chosen, np.where(x <= 4, x, 0)]), (x,), {"EQUAL": True})
    want = np.int8([chosen, np.where(x <= 4, 1, 2)])
    yield Case("stored", kernel, want, (x,), {"EQUAL": False}, hit=False)
