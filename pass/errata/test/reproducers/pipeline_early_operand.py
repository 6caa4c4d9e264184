import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, lhs, rhs, n, IS_CHOSEN: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros([64, 64], tl.float32)
    for trip in tl.range(n, num_stages=5):
        left = tl.load(lhs + trip * 4096 + cells)
        choice = tl.max(left).to(tl.int32) if IS_CHOSEN else 8
        total = tl.dot(left, tl.load(rhs + choice * 4096 + cells), total)
    tl.store(out + cells, total)


def cases():
    left, right = integers(2, 12, 64, 64)
    inputs = left.astype(np.float16), right.astype(np.float16), 12
    for name, hit in {"chosen": True, "fixed": False}.items():
        yield Case(name, kernel, left.sum(0) @ right[8], inputs, {"IS_CHOSEN": hit}, hit=hit)
