import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, steps):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(src + 4 - tl.load(steps + i)))


def cases():
    table = np.arange(1024, dtype=np.int32)
    for dtype in np.uint8, np.uint32, np.int32:
        steps = np.array([0, 1, 2, 4], dtype)
        yield Case(
            dtype.__name__,
            kernel,
            4 - steps.astype(np.int32),
            (table, steps),
            hit=dtype != np.int32,
        )
    steps = np.array([0, 1, 2, -128], np.int8)
    yield Case("least", kernel, 4 - steps.astype(np.int32), (table, steps))
