import numpy as np
import triton
import triton.language as tl
from cases import E4M3, Case


@triton.jit
def kernel(out, VALUE: tl.constexpr):
    tl.store(out + tl.arange(0, 4), tl.full([4], VALUE, tl.float8e4nv))


def cases():
    for value in 2.5, -3, 0.0:
        yield Case(
            str(value), kernel, np.full(4, value, E4M3), (), {"VALUE": value}, hit=value != 0
        )
