import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, n):
    tl.device_assert(n, "there is work")
    tl.assume(n)
    tl.store(out, n)


def cases():
    yield Case("even", kernel, np.array([256], np.int32), (256,), options={"debug": True})
