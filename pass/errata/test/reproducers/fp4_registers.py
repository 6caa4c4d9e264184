import numpy as np
import triton
import triton.language as tl
from cases import BF16, RELEASE, Case, integers


@triton.jit
def kernel(out, scales, right):
    product = tl.zeros([64, 16], tl.float32)
    cells = tl.arange(0, 64)[:, None] * 16 + tl.arange(0, 16)[None, :]
    for trip in range(3):
        # The low half of each byte is 0.5, and the high half 0.
        left = tl.full([64, 32], 1, tl.uint8)
        scale = tl.load(scales + tl.zeros([64, 2], tl.int32))
        y = tl.load(right + trip * 1024 + cells)
        product = tl.dot_scaled(left, scale, "e2m1", y, None, "bf16", product)
    tl.store(out + cells, product)


def cases():
    y = integers(3, 64, 16, dtype=np.float32)
    want = np.tile(y[:, ::2].sum((0, 1)), (64, 1))
    if (3, 4) <= RELEASE < (3, 8):
        two = np.array([128], np.uint8)
        yield Case("constant", kernel, want, (two, y.astype(BF16)))
