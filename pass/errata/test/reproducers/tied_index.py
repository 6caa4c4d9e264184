import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, LEFT: tl.constexpr):
    column = tl.arange(0, 32)[None, :]
    cells = tl.arange(0, 16)[:, None] * 32 + column
    best = tl.argmax(tl.load(src + cells), 1, tie_break_left=LEFT)
    tl.store(out + cells, column == best[:, None])


def cases():
    x = integers(16, 32, high=4)
    want = np.eye(32, dtype=np.int32)[x.argmax(1)]
    for name, is_left in ("any", False), ("left", True):
        yield Case(name, kernel, want, (x,), {"LEFT": is_left}, hit=not is_left)
