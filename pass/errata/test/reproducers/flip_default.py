import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.flip(i))


def cases():
    yield Case("vector", kernel, np.arange(7, -1, -1, dtype=np.int32))
