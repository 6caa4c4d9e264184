import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case


@triton.jit
def kernel(out, SMALL: tl.constexpr):
    i = tl.arange(0, 2)
    tl.store(out + i, tl.load(out + i) + SMALL)
    tl.store(out + 2 + i, tl.full([2], SMALL, tl.bfloat16))


def cases():
    for small, hit in (1e-7, True), (-1.2345e-5, True), (0.1, False):
        yield Case(str(small), kernel, np.full(4, small, BF16), (), {"SMALL": small}, hit=hit)
