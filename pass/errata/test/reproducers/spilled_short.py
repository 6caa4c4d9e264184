import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def chained(out, src, kept, n):
    i = tl.arange(0, 64)
    cells = i[:, None] * 64 + i[None, :]
    ones = tl.full([64, 64], 1, tl.float16)
    first = tl.dot(ones, ones).to(tl.int32).to(tl.float16)
    for group in tl.static_range(2):
        left = first
        for step in tl.static_range(2):
            product = tl.dot(left, tl.load(src + tl.full([64, 1], 1, tl.int32) + i[None, :]))
            sums = tl.dot(tl.load(src + cells), ones)
            if n < 2:
                nothing = tl.where((i % 2 == 2)[None, :], tl.dot(sums.to(tl.float16), ones), 0)
                left = nothing.to(tl.float16)
            at = out + (group * 2 + step) * 4096 + i[:, None] + i[None, :] * 64
            tl.store(at, product.to(tl.int32).to(tl.float16), i[None, :] < 43)
        last = kept + group * 4096
        tl.make_tensor_descriptor(last, [64, 64], [64, 1], [64, 64]).store([0, 0], left)


@triton.jit
def summed(out, src, n, DTYPE: tl.constexpr):
    i = tl.arange(0, 128)
    total = tl.load(src + i).to(DTYPE)
    for step in range(n):
        tl.store(out + step * 128 + i, total)
        total += tl.load(src + step * 128 + i).to(DTYPE)


def cases():
    x = integers(4096, dtype=np.float16)
    want = np.broadcast_to(np.where(np.arange(64) < 43, 4096 * x[1:65], 0)[:, None], (4, 64, 64))
    inputs = x, np.zeros(8192, np.float16), 3
    if RELEASE >= (3, 4):
        yield Case("branch", chained, want, inputs, options={"num_warps": 8, "maxnreg": 64})
    rows = x.reshape(-1, 128)
    want = rows[0] + np.cumsum(rows[:3], 0) - rows[:3]
    for dtype in tl.float16, tl.float32:
        yield Case(f"loop-{dtype}", summed, want, (x, 3), {"DTYPE": dtype}, hit=dtype == tl.float16)
