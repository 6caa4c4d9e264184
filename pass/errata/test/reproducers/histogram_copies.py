import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, flat, KEEP: tl.constexpr):
    i = tl.arange(0, 64)
    largest = tl.max(tl.load(src + i[:, None] * 64 + i[None, :]), 1, keep_dims=KEEP)
    values = tl.reshape(largest & 31, [64])
    tl.store(flat + i, values)
    tl.store(out + tl.arange(0, 32), tl.histogram(values, 32))


def cases():
    x = integers(64, 64, high=10_000, dtype=np.int32)
    want = np.bincount(x.max(1) % 32, minlength=32).astype(np.int32)
    yield Case("kept", kernel, want, (x, x[0]), {"KEEP": True})
    yield Case("dropped", kernel, want, (x, x[0]), {"KEEP": False}, hit=False)
