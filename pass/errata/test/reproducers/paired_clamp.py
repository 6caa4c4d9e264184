import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, FLOOR: tl.constexpr):
    i = tl.arange(0, 1024)
    x = tl.load(src + i % 32)
    largest = tl.maximum(tl.maximum(tl.load(src + (i >> 3)), x), tl.min(x, 0).to(tl.int8))
    clamped = tl.maximum(largest, tl.full([], FLOOR, tl.int8))
    tl.store(out + i, tl.maximum(largest, clamped ^ tl.load(src + i)))


def cases():
    x, i = integers(1024, dtype=np.int8), np.arange(1024)
    largest = np.maximum(x[i >> 3], x[i % 32])
    for floor in 0, 1:
        want = np.maximum(largest, np.maximum(largest, floor) ^ x)
        yield Case(f"at-{floor}", kernel, want, (x,), {"FLOOR": floor}, hit=floor == 0)
