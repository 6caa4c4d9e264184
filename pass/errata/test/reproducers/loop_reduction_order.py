import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, tiles, DOWN: tl.constexpr, ACROSS: tl.constexpr):
    rows = tl.arange(0, 1024)
    tile = src + rows[:, None] * DOWN + tl.arange(0, 4)[None, :] * ACROSS
    total = tl.zeros([1024], tl.float32)
    for t in range(tiles):
        total += tl.sum(tl.load(tile + t * 4096), 1)
    tl.store(out + rows, total)


def cases():
    x = integers(3, 4096, high=1000)
    by_columns, by_rows = x.reshape(12, 1024).sum(0), x.reshape(3, 1024, 4).sum((0, 2))
    yield Case("by-columns", kernel, by_columns, (x, 3), {"DOWN": 1, "ACROSS": 1024})
    yield Case("by-rows", kernel, by_rows, (x, 3), {"DOWN": 4, "ACROSS": 1}, hit=False)
