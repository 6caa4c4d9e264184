import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, n):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    x = tl.load(src + rows * 64 + columns)
    kept = tl.where(tl.arange(5, 69)[None, :] * 3 + (rows - columns) < n, tl.dot(x, x), 0)
    tl.store(out + rows * 64 + columns, kept.to(tl.int32).to(tl.float16))


def cases():
    x, (rows, columns) = integers(64, 64, high=3, dtype=np.float16), np.indices((64, 64))
    want = x @ x * (rows + 2 * columns + 15 < 96)
    yield Case("mask", kernel, want, (x, 96), hit=RELEASE != (3, 8))
