import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src):
    tl.store(out + tl.arange(0, 64), tl.histogram(tl.load(src + tl.arange(0, 4096)) & 63, 64))


def cases():
    x = integers(4096, low=0, high=64, dtype=np.int32)
    want = np.bincount(x).astype(np.int32)
    for ctas in 4, 1:
        yield Case(f"{ctas}-ctas", kernel, want, (x,), options={"num_ctas": ctas}, hit=ctas > 1)
