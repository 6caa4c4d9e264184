import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, counts, SIZE: tl.constexpr):
    count = tl.load(counts + tl.arange(0, SIZE))
    total = 0
    for i in range(count):
        total += i
    while count * 3 > total:
        total += 4
    tl.store(out, total + 4)


def cases():
    yield Case("one", kernel, np.array([22], np.int32), (np.array([5], np.int32),), {"SIZE": 1})
