import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, n, TWICE: tl.constexpr):
    rows, columns = tl.arange(0, 2)[:, None], tl.arange(0, 2)[None, :]
    first, second = tl.full([2, 2], 1, tl.int32), tl.full([2, 2], 3, tl.int32)
    for _ in range(n):
        first = tl.maximum(first, 1)
        second = tl.full([2, 2], 1, tl.int32)
    tl.store(out + rows + columns * 2, second)
    if TWICE:
        tl.store(out + 4 + rows * 2 + columns, second)


def cases():
    for name, twice in ("twice", True), ("once", False):
        want = np.repeat(np.int32([3, 3 * twice]), 4)
        yield Case(name, kernel, want, (0,), {"TWICE": twice}, {"num_ctas": 4}, hit=twice)
