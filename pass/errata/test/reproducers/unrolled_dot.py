import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, lhs, rhs, START: tl.constexpr, ONLY_ADDS: tl.constexpr):
    rows, columns, depth = tl.arange(0, 64)[:, None], tl.arange(0, 16)[None, :], tl.arange(0, 64)
    left = tl.load(lhs + rows * 64 + depth[None, :])
    total = tl.full([64, 16], START, tl.float32)
    for trip in tl.range(3, num_stages=1):
        right = tl.load(rhs + trip * 1024 + depth[:, None] * 16 + columns)
        if ONLY_ADDS:
            total = tl.dot(left, right, total)
        else:
            product = tl.dot(left, right, total).to(tl.float16)
            tl.store(out + trip * 1024 + rows * 16 + columns, product)
    if ONLY_ADDS:
        tl.store(out + rows * 16 + columns, total)


def cases():
    inputs = left, right = (
        integers(64, 64, high=3, dtype=np.float16),
        integers(3, 64, 16, high=3, dtype=np.float16),
    )
    for name, start in {"from-zero": 0, "from-one": 1}.items():
        yield Case(name, kernel, left @ right + start, inputs, {"START": start, "ONLY_ADDS": False})
    want = (left @ right).sum(0)
    yield Case("only-adds", kernel, want, inputs, {"START": 0, "ONLY_ADDS": True}, hit=False)
