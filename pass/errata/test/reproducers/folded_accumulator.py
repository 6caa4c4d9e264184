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
    elif FORM == "selected":
        total = tl.where(cells < n * 500, total, 3)
    elif FORM == "shifted":
        total = (total.to(tl.int32, bitcast=True) >> 23).to(tl.float32)
    tl.store(out + cells, total)


def cases():
    x = integers(64, 64)
    inputs = x.astype(np.float16), 3
    yield Case("absolute", kernel, x @ x + 3, inputs, {"FORM": "absolute"})
    want = np.where(np.arange(4096).reshape(64, 64) < 1500, x @ x + 3, 3).astype(np.float32)
    yield Case("selected", kernel, want, inputs, {"FORM": "selected"})
    want = ((x @ x + 3).view(np.int32) >> 23).astype(np.float32)
    yield Case("shifted", kernel, want, inputs, {"FORM": "shifted"})
    yield Case("in-a-loop", kernel, -x @ x, inputs, {"FORM": "in-a-loop"})
    yield Case("plain", kernel, x @ x + 3, inputs, {"FORM": "plain"}, hit=False)
