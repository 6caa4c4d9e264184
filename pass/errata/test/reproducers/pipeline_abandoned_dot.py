import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, left, right, FORM: tl.constexpr):
    rows = tl.arange(0, 64)[:, None]
    cells = rows * 16 + tl.arange(0, 16)[None, :]
    x = tl.load(left + rows * 64 + tl.arange(0, 64)[None, :])
    if FORM == "from-registers":
        x += 1
    product = tl.zeros([64, 16], tl.float32)
    for trip in range(3):
        y = tl.load(right + trip * 1024 + cells)
        product = tl.dot(x, y, product) if FORM == "accumulates" else tl.dot(x, y)
    tl.store(out + cells, product)


def cases():
    x, y = integers(64, 64, dtype=np.float16), integers(3, 64, 16, dtype=np.float16)
    wide = x.astype(np.float32)
    for form, want in {
        "replaces": wide @ y[2],
        "from-registers": (wide + 1) @ y[2],
        "accumulates": (wide @ y).sum(0),
    }.items():
        yield Case(form, kernel, want, (x, y), {"FORM": form}, hit=form != "accumulates")
