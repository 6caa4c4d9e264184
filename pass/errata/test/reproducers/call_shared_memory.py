import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit(noinline=True)
def add_up(src):
    return tl.sum(tl.load(src + tl.arange(0, 1024)).to(tl.float32))


@triton.jit(noinline=True)
def start_of(row):
    return row * 1024


@triton.jit
def kernel(out, src, n, MULTIPLIES: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    x = tl.load(src + cells)
    total = tl.zeros([64, 64], tl.float32)
    for row in range(n):
        total += tl.max(total) * 0 + add_up(src + start_of(row))
        if MULTIPLIES:
            total = tl.dot(x, x, total)
    tl.store(out + cells, total)


@triton.jit
def alone(out, src):
    tl.store(out, add_up(src))


@triton.jit(noinline=True)
def describe(src):
    return tl.make_tensor_descriptor(src, [64, 64], [64, 1], [64, 64])


@triton.jit
def described(out, src):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    left = tl.load(src + cells)
    tl.store(out + cells, tl.dot(left, describe(src).load([0, 0])))


def cases():
    x = integers(64, 64, dtype=np.float16)
    wide = x.astype(np.float32)
    for name, multiplies in ("beside-a-dot", True), ("beside-a-maximum", False):
        want = wide.sum() + 4 * multiplies * (wide @ wide)
        yield Case(name, kernel, want, (x, 4), {"MULTIPLIES": multiplies})
    yield Case("alone", alone, wide.ravel()[:1024].sum(keepdims=True), (x,), hit=False)
    if RELEASE >= (3, 4):
        x = integers(64, 64)
        yield Case("descriptor", described, x @ x, (x.astype(np.float16),), on_cpu=False)
