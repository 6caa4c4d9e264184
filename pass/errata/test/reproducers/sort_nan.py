import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, DOWN: tl.constexpr):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.sort(tl.load(src + i), descending=DOWN))


@triton.jit
def largest(out, src, K: tl.constexpr):
    tl.store(out + tl.arange(0, K), tl.topk(tl.load(src + tl.arange(0, 8)), K))


def cases():
    want = np.array([-np.inf, -2, -0.0, 0.0, 1, 3, np.inf, np.nan])
    for dtype, down in (np.float32, False), (np.float16, True), (np.float64, False):
        x = want.astype(dtype)[[4, 7, 3, 6, 0, 2, 5, 1]]
        x[1] = -x[1]
        ordered = want[:: -1 if down else 1].astype(dtype)
        yield Case(dtype.__name__, kernel, ordered, (x,), {"DOWN": down})
    for k in (2, 4) if hasattr(tl, "topk") else ():
        yield Case(f"top-{k}", largest, want[: -k - 1 : -1].copy(), (x,), {"K": k})
    x = np.arange(8, dtype=np.int32)
    yield Case("integers", kernel, x, (x[::-1],), {"DOWN": False}, hit=False)
