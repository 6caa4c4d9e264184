import numpy as np
import triton
import triton.language as tl
from cases import E4M3, Case, integers


@triton.jit
def kernel(out, src, THROUGH: tl.constexpr):
    i = tl.arange(0, 128)
    tl.store(out + i, tl.load(src + i).to(THROUGH).to(tl.int32))


def cases():
    x = integers(128, dtype=np.int32)
    for through in tl.bfloat16, tl.float16:
        hit = through == tl.bfloat16
        yield Case(through.name, kernel, x, (x.astype(E4M3),), {"THROUGH": through}, hit=hit)
