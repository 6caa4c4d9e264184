import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    x = tl.load(src + cells)
    if FORM == "in-a-loop":
        total = tl.zeros([64, 64], tl.float32)
        for _ in range(n):
            total = tl.dot(x, x, total) * -1
    else:
        total = tl.dot(x, x) + 3
    if FORM == "absolute":
        total = tl.abs(total)
    tl.store(out + cells, total)


def cases():
    x = integers(64, 64)
    inputs = x.astype(np.float16), 3
    yield Case("absolute", kernel, x @ x + 3, inputs, {"FORM": "absolute"})
    yield Case("in-a-loop", kernel, -x @ x, inputs, {"FORM": "in-a-loop"})
    yield Case("plain", kernel, x @ x + 3, inputs, {"FORM": "plain"}, hit=False)
