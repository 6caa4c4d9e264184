import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, a, b, n, ONCE: tl.constexpr):
    tile = tl.arange(0, 64)[:, None] * 32 + tl.arange(0, 32)[None, :]
    square = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.assume(n > 0)
    weighted = tl.zeros([64, 32], tl.float32)
    for i in tl.range(5, flatten=True):
        total = tl.zeros([64, 32], tl.float32)
        x = tl.load(a + i * 2048 + tile)
        for j in range(n):
            y = tl.load(b + i * 1024 + j * 1024 + square)
            total += tl.dot(x if ONCE else tl.load(a + i * 2048 + tile), y)
        weighted = weighted * 2 + total
    tl.store(out + tile, weighted)


def cases():
    a, b = integers(5, 64, 32), integers(6, 32, 32)
    inputs = a.astype(np.float16), b.astype(np.float16), 2
    want = np.tensordot(np.float32([16, 8, 4, 2, 1]), a @ (b[:-1] + b[1:]), 1)
    for name, once in ("once", True), ("each-trip", False):
        yield Case(name, kernel, want, inputs, {"ONCE": once}, hit=once)
