import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    row = tl.arange(0, 16)
    total = tl.full([16], 2.0, tl.float32)
    for step in range(n):
        tile = tl.load(src + step * 4096 + row[:, None] * 256 + tl.arange(0, 256)[None, :])
        if FORM == "read-in-loop":
            tl.store(out + 16 + row, total)
        if FORM == "mixed":
            total += tl.max(tile, 1)
        elif FORM == "subtract":
            total -= tl.sum(tile, 1)
        elif FORM == "unary":
            total = tl.floor(tl.sum(tile, 1))
        else:
            total += tl.sum(tile, 1)
    tl.store(out + row, total)
    if FORM == "read-twice":
        tl.store(out + 16 + row, total + 1)


def cases():
    x = integers(3, 16, 256)
    sums, nothing = x.sum(2), np.zeros(16, np.float32)
    total = 2 + sums.sum(0)
    for form, want in {
        "read-in-loop": (total, total - sums[-1]),
        "mixed": (2 + x.max(2).sum(0), nothing),
        "subtract": (4 - total, nothing),
        "unary": (sums[-1], nothing),
        "read-twice": (total, total + 1),
        "plain": (total, nothing),
    }.items():
        yield Case(form, kernel, np.concatenate(want), (x, 3), {"FORM": form}, hit=form != "plain")
