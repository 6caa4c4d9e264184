import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, NARROW: tl.constexpr):
    cells = tl.arange(0, 128)[:, None] * 4 + tl.arange(0, 4)[None, :]
    words = tl.load(src + cells)
    # From this wide store, ptxas learns that the narrow ones are aligned.
    first = out + tl.arange(0, 128) * 8
    tl.store(first[:, None] + tl.arange(0, 8)[None, :] + 1024, 0)
    left, right = tl.split(tl.reshape(words, (128, 2, 2)))
    for place in tl.static_range(2):
        low, high = tl.split(right if place else left)
        tl.store(first + place, low if NARROW else low * low)
        tl.store(first + place + 2, high if NARROW else high * high)


def cases():
    x = integers(128, 4, high=100, dtype=np.int32)
    for name, narrow in ("loaded", True), ("computed", False):
        want = np.zeros((256, 8), np.int16)
        want[:128, :4] = x if narrow else x * x
        yield Case(name, kernel, want, (x,), {"NARROW": narrow}, hit=narrow)
