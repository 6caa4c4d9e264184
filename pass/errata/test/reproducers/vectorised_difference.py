import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, n):
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    x = tl.full([64, 64], 1.0, tl.float16)
    product = tl.dot(x, x)
    kept = tl.where(tl.arange(5, 69)[None, :] * 3 + (rows - columns) < n, product, 0)
    tl.store(out + 2048 + (rows * 64 + columns), kept.to(tl.int32).to(tl.float16))
    # What LLVM puts into one vector depends on this too.
    tl.store(out + (rows * 32 + tl.arange(0, 32)[None, :]), tl.full([64, 32], 1.0, tl.float16))


def cases():
    rows, columns = np.indices((64, 64))
    want = np.float16([*np.ones((32, 64)), *64 * (rows + 2 * columns + 15 < 16)])
    yield Case("mask", kernel, want, (16,), hit=RELEASE < (3, 8))
