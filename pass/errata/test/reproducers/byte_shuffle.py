import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src):
    row, four = tl.arange(0, 16)[:, None, None], tl.arange(0, 4)
    ones = tl.full([1, 1, 4], 1, tl.int32)
    windows = tl.load(src + (row + four[None, :, None] + ones).to(tl.int64))
    cells = row * 16 + four[None, :, None] * 4 + four[None, None, :]
    tl.store(out + cells, tl.permute(windows, [0, 2, 1]))


def cases():
    want = np.fromfunction(lambda row, _, column: row + column + 1, (16, 4, 4))
    # From 3.7, this kernel gets other layouts.
    for dtype in (np.uint8, np.int32):
        inputs, hit = (np.arange(20, dtype=dtype),), dtype is np.uint8 and RELEASE < (3, 7)
        yield Case(dtype.__name__, kernel, want.astype(dtype), inputs, {}, {"num_warps": 1}, hit)
