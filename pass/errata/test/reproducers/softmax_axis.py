import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src, ROWS: tl.constexpr, DIM: tl.constexpr):
    cell = tl.arange(0, ROWS)[:, None] * 4 + tl.arange(0, 4)[None, :]
    x = tl.load(src + cell)
    tl.store(out + cell, x.softmax(1) if DIM == "method" else tl.softmax(x, dim=DIM))


def cases():
    if RELEASE < (3, 4):
        return
    # Each row and column has 1, 2 or 4 equal terms that are not nothing, so all is exact.
    live = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 1], [1, 0, 1, 0]], np.float32)
    for rows, dim in (4, 1), (4, -1), (2, 1), (4, "method"), (4, 0):
        part = live[:rows]
        want = part / part.sum(int(dim != 0), keepdims=True)
        x = np.where(part, 0, -np.inf).astype(np.float32)
        yield Case(f"{rows}-{dim}", kernel, want, (x,), {"ROWS": rows, "DIM": dim}, hit=dim != 0)
