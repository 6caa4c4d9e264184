import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, i):
    twice = [2 * i for i in (i + 1, i + 2)]
    tl.store(out, twice[0] + twice[1] + 100 * i)


def cases():
    if RELEASE < (3, 5):
        return
    yield Case("shadowed", kernel, np.array([526], np.int32), (5,))
