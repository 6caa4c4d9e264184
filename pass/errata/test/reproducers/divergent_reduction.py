import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, lhs, rhs, BRANCHES: tl.constexpr):
    cells = tl.program_id(0) * 32 + tl.arange(0, 32)
    total = tl.sum(tl.load(lhs + cells) * tl.load(rhs + cells))
    side = tl.zeros([32], tl.int32)
    if BRANCHES and total > 0:
        tl.store(lhs + cells, 0)
        side += 1 + tl.load(rhs + cells).to(tl.int32) // 100
    tl.store(out + cells, tl.max(side) - tl.min(side) + (total > 1))


def cases():
    # The two are orthogonal, so the sum is zero but for rounding.
    a, b = np.random.default_rng(0).standard_normal((2, 64, 16), np.float32)
    want, inputs = np.zeros((64, 32), np.int32), (np.hstack([a, b]), np.hstack([-b, a]))
    for name, hit in ("tested", True), ("stored", False):
        yield Case(name, kernel, want, inputs, {"BRANCHES": hit}, {"num_warps": 1}, hit, False, 64)
