import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, lhs, rhs, extra, trips):
    i, k = tl.arange(0, 128), tl.arange(0, 256)
    left = tl.load(lhs + i[:, None] * 256 + k[None, :])
    right = tl.load(rhs + k[:, None] * 128 + i[None, :])
    x = tl.load(extra + k)
    total, largest = tl.zeros([128, 128], tl.float32), 0
    for trip in range(trips):
        total = tl.dot(left, right, total)
        largest += tl.max(x ^ trip)
    tl.store(out + tl.program_id(0) * 16384 + i[:, None] * 128 + i[None, :], total + largest)


def cases():
    lhs, rhs = integers(128, 256, high=3), integers(256, 128, high=3)
    inputs = lhs.astype(np.float16), rhs.astype(np.float16), np.zeros(256, np.int32), 3
    for warps, programs in (8, 128), (4, 1):
        want, options = np.tile(3 * lhs @ rhs + 3, (programs, 1)), {"num_warps": warps}
        yield Case(f"{warps}-warps", kernel, want, inputs, {}, options, warps > 4, False, programs)
