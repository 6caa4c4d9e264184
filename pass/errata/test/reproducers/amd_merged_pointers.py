import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, even, odd, n, FORM: tl.constexpr):
    row, col = tl.arange(0, 8), tl.arange(0, 32)
    if FORM == "by-row":
        starts = tl.where(row % 2 == 1, odd + row * 32, even + row * 32)
    elif FORM == "by-branch":
        starts = even + row * 32
        if n > 2:
            starts = odd + row * 32
    else:
        starts = even + row * 32
        for _ in range(n):
            starts += n - 3
    tl.store(out + row[:, None] * 32 + col[None, :], tl.load(starts[:, None] + col[None, :]))


def cases():
    even, odd = integers(8, 32), integers(8, 32, low=10, high=20)
    by_row = np.where(np.arange(8)[:, None] % 2, odd, even)
    yield Case("by-row", kernel, by_row, (even, odd, 3), {"FORM": "by-row"})
    yield Case("by-branch", kernel, odd, (even, odd, 3), {"FORM": "by-branch"})
    yield Case("one-array", kernel, even, (even, odd, 3), {"FORM": "one-array"}, hit=False)
