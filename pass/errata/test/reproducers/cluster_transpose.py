import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def block(src, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return src + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def kernel(out, a, b, SIDE: tl.constexpr):
    if SIDE == "left":
        x = tl.trans(tl.load(block(a, 32, 128)))
    else:
        x = tl.load(block(a, 128, 32))
    y = tl.load(block(b, 32, 32))
    if SIDE == "right":
        y = tl.trans(y)
    tl.store(block(out, 128, 32), tl.dot(x, y))


def cases():
    x, y = integers(128, 32), integers(32, 32)
    for side, pair in {"left": (x.T, y), "right": (x, y.T), "neither": (x, y)}.items():
        inputs = tuple(np.ascontiguousarray(each, np.float16) for each in pair)
        yield Case(
            side, kernel, x @ y, inputs, {"SIDE": side}, {"num_ctas": 2}, hit=side != "neither"
        )
