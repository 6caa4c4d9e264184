import numpy as np
import triton
import triton.language as tl
from cases import E4M3, E5M2, RELEASE, Case, integers


@triton.jit
def kernel(out, src, first, n):
    tiles = tl.make_tensor_descriptor(src, [16, 32], [32, 1], [16, 32], padding_option="nan")
    for trip in range(n):
        tile = tiles.load([first, 0]).to(tl.float32)
        cells = tl.arange(0, 16)[:, None] * 32 + tl.arange(0, 32)[None, :]
        tl.store(out + trip * 512 + cells, tile)
        tiles = tl.make_tensor_descriptor(src, [7, 19], [32, 1], [16, 32], padding_option="nan")


def cases():
    x = integers(16, 32)
    padded = np.full((2, 16, 32), np.nan, np.float32)
    padded[0, 2:], padded[1, 2:9, :19] = x[:14], x[:7, :19]
    types = {"e4m3": E4M3, "e5m2": E5M2, "half": np.float16} if RELEASE >= (3, 5) else {}
    for name, dtype in types.items():
        yield Case(name, kernel, padded, (x.astype(dtype), -2, 2), hit=name != "half")
