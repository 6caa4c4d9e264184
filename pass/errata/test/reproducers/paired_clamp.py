import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, FLOOR: tl.constexpr):
    i = tl.arange(0, 1024)
    x = tl.load(src + i % 32)
    largest = tl.maximum(tl.maximum(tl.load(src + (i >> 3)), x), tl.min(x, 0).to(tl.int8))
    clamped = tl.maximum(largest, tl.full([], FLOOR, tl.int8))
    tl.store(out + i, tl.maximum(largest, clamped ^ tl.load(src + i)))


@triton.jit
def lost(out, src, other):
    i = tl.arange(0, 256)
    x = tl.load(src + i)
    largest = tl.maximum(tl.maximum(tl.load(src + 256), x), tl.min(x, 0).to(tl.int8))
    tl.store(out + i, tl.maximum(largest, tl.full([], 0, tl.int8)))
    tl.store(other, tl.load(other + 8).to(tl.bfloat16, bitcast=True).to(tl.float16))


def cases():
    x, i = integers(1024, dtype=np.int8), np.arange(1024)
    largest = np.maximum(x[i >> 3], x[i % 32])
    for floor in 0, 1:
        want = np.maximum(largest, np.maximum(largest, floor) ^ x)
        yield Case(f"at-{floor}", kernel, want, (x,), {"FLOOR": floor}, hit=floor == 0)
    if RELEASE in ((3, 5), (3, 6)):
        x = np.append(integers(256, low=-4, high=5, dtype=np.int8), np.int8(-3))
        yield Case("lost", lost, x[:256].clip(0), (x, np.zeros(16, np.float16)))
