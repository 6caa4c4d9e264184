import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, rows, begin, end, FIXED: tl.constexpr):
    column = tl.arange(0, 64)
    for row in tl.range(rows, flatten=True):
        total = tl.full([64], 5, tl.int32)
        for k in range(0 if FIXED else begin, 3 if FIXED else end):
            total += tl.load(src + (row + k) * 64 + column)
        tl.store(out + row * 64 + column, total)


def cases():
    x = integers(12, 64, dtype=np.int32)
    for name, begin, end in ("inverted", 7, 3), ("upright", 3, 7), ("fixed", 0, 3):
        want = np.stack([5 + x[row + begin : row + end].sum(0, np.int32) for row in range(2)])
        fixed = name == "fixed"
        yield Case(name, kernel, want, (x, 2, begin, end), {"FIXED": fixed}, hit=not fixed)
