import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def unrolled(out, n):
    for _ in tl.static_range(3):
        tl.atomic_add(out, n)
    else:
        tl.atomic_add(out, 1)


@triton.jit
def counted(out, n):
    total = 0
    for i in range(n):
        total += i
    else:
        total -= 6
    while total > 10:
        total -= 4
    else:
        total += 6
    tl.store(out, total)


def cases():
    yield Case("unrolled", unrolled, np.array([16], np.int32), (5,))
    yield Case("counted", counted, np.array([13], np.int32), (7,))
