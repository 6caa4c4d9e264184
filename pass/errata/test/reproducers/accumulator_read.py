import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, xs, ys, UNROLL: tl.constexpr, READ: tl.constexpr, TYPE: tl.constexpr):
    i = tl.arange(0, 64)
    cell = i[:, None] * 64 + i[None, :]
    total, history = tl.zeros([64, 64], TYPE), tl.full([64], 1, tl.float32)
    for step in tl.range(4, loop_unroll_factor=UNROLL):
        x, y = tl.load(xs + step * 4096 + cell), tl.load(ys + step * 4096 + cell)
        total = tl.dot(x, y, total, out_dtype=TYPE)
        if READ:
            history *= tl.sum(total.to(tl.float32), 1)
    tl.store(out + i, history if READ else tl.max(total, 1))


def cases():
    xs, ys = integers(2, 4, 64, 64, low=-2, high=3)
    totals, inputs = np.cumsum(xs @ ys, 0), (xs.astype(np.float16), ys.astype(np.float16))
    for name, unroll, read, kind in [
        ("loop", 1, True, tl.float32),
        ("unrolled", 4, True, tl.float32),
        ("halves", 4, True, tl.float16),
        ("unread", 1, False, tl.float32),
    ]:
        want = np.cumprod(totals.sum(2), 0)[-1] if read else totals[-1].max(1)
        constants, options = {"UNROLL": unroll, "READ": read, "TYPE": kind}, {"num_stages": 1}
        yield Case(name, kernel, want, inputs, constants, options, hit=read, on_cpu=False)
