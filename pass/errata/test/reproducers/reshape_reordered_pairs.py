import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    tile = tl.load(src + tl.arange(0, 32)[:, None] + 32 * tl.arange(0, 64)[None, :])
    flat = tl.reshape(tile & 31 if FORM == "histogram" else tile, [2048])
    if FORM == "argmax":
        tl.store(out, tl.argmax(flat, 0))
    elif FORM == "histogram":
        tl.store(out + tl.arange(0, 32), tl.histogram(flat, 32, tl.arange(0, 2048) < 100))
    else:
        tl.store(out, tl.max(flat, 0))


def cases():
    x = np.random.default_rng(0).permutation(2048).astype(np.int32).reshape(64, 32)
    yield Case("argmax", kernel, np.int32([x.T.argmax()]), (x,), {"FORM": "argmax"})
    yield Case("max", kernel, np.int32([2047]), (x,), {"FORM": "max"}, hit=False)
    if RELEASE >= (3, 4):
        counts = np.bincount(x.T.ravel()[:100] % 32, minlength=32).astype(np.int32)
        yield Case("histogram", kernel, counts, (x % 32,), {"FORM": "histogram"})
