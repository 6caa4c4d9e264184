import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, trips):
    cells = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    total = tl.zeros([128, 128], tl.float32)
    for trip in tl.range(trips, num_stages=1):
        tile = tl.load(src + trip * 16384 + cells)
        total = tl.dot(tile, tile, total)
        if trip % 2 == 1:
            total = tl.zeros([128, 128], tl.float32)
    tl.store(out + cells, total + 1)


def cases():
    inputs = np.ones((2, 128, 128), np.float16), 2
    yield Case("last-trip", kernel, np.ones((128, 128), np.float32), inputs)
