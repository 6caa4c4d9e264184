import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.flip(i + 5, 0))


def cases():
    for n in 1, 2:
        yield Case(
            str(n), kernel, np.arange(n + 4, 4, -1, dtype=np.int32), (), {"N": n}, hit=n == 1
        )
