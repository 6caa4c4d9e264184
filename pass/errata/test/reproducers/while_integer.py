import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    left = tl.load(src)
    trips = 0
    while left:
        left = left - 1
        trips += 1
    tl.store(out, trips)


def cases():
    for dtype in np.int32, np.uint8, np.float32:
        yield Case(dtype.__name__, kernel, np.array([6], np.int32), (np.array([6], dtype),))
