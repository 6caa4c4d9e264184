import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, CARRIED: tl.constexpr):
    i = tl.arange(0, 8)
    cell = i[:, None] * 8 + i[None, :]
    kept = tl.full([8, 8], -2, tl.int32)
    for trip in range(n):
        row = tl.load(src + trip * 8 + i)[:, None]
        most = tl.maximum(tl.maximum(kept, tl.sum(kept, 0, keep_dims=True)), row)
        turned = tl.trans(most if CARRIED else cell)
        kept = tl.where(turned >= row * 2, turned, most)
    tl.store(out + cell, kept)


def cases():
    rows, cell = integers(3, 8, 1, dtype=np.int32), np.arange(64, dtype=np.int32).reshape(8, 8)
    for name, carried in ("carried", True), ("apart", False):
        kept = np.full((8, 8), -2, np.int32)
        for row in rows:
            most = np.maximum(np.maximum(kept, kept.sum(0, np.int32)), row)
            turned = (most if carried else cell).T
            kept = np.where(turned >= row * 2, turned, most)
        constants, options = {"CARRIED": carried}, {"num_warps": 8}
        yield Case(name, kernel, kept, (rows, 3), constants, options, hit=carried)
