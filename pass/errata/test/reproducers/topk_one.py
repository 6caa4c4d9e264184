import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src):
    tl.store(out + tl.arange(0, 1), tl.topk(tl.load(src + tl.arange(0, 8)), 1))


def cases():
    if RELEASE < (3, 4):
        return
    yield Case("vector", kernel, np.array([7], np.int32), (np.arange(8, dtype=np.int32),))
