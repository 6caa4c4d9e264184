import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.cumsum(i > 1, 0))


def cases():
    yield Case("count", kernel, np.cumsum(np.arange(8) > 1).astype(np.int32))
