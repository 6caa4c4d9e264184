import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    i = tl.arange(0, 4)
    tl.store(out.to(tl.pointer_type(tl.int1)) + i, tl.load(src + i))


def cases():
    want = np.array([0, 1, 1, 1], np.int8)
    yield Case("integers", kernel, want, (np.array([0, 2, 256, -1], np.int32),))
    yield Case("floats", kernel, want, (np.array([0, 0.5, 256, -1], np.float32),))
