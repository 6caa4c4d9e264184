import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, xs, ys, steps, N: tl.constexpr):
    m, n, k = tl.arange(0, 128), tl.arange(0, N), tl.arange(0, 64)
    total = tl.zeros([128, N], tl.float32)
    for step in range(steps):
        x = tl.load(xs + step * 128 * 64 + m[:, None] * 64 + k[None, :])
        y = tl.load(ys + step * 64 * N + k[:, None] * N + n[None, :])
        total = tl.dot(x.to(tl.float16), y, total)
    tl.store(out + m[:, None] * N + n[None, :], total)


def cases():
    xs, ys = integers(16, 128, 64, low=-3, high=4), integers(16, 64, 128, low=-3, high=4)
    want, rest = (xs @ ys).sum(0) + 0.0, (ys.astype(np.float16), 16)
    for dtype in np.int8, np.float16:
        inputs = xs.astype(dtype), *rest
        yield Case(dtype.__name__, kernel, want, inputs, {"N": 128}, hit=dtype is np.int8)
