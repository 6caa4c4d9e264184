import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, rows, seed, VARIES: tl.constexpr):
    for row in tl.range(rows, flatten=True):
        state = 2 * (row if VARIES else seed)
        for _ in range(5):
            state = state * 3 + 1
        tl.store(out + row, state)


def cases():
    for name, start in ("invariant", np.full(4, 14)), ("varying", 2 * np.arange(4)):
        varies = name == "varying"
        want = (243 * start + 121).astype(np.int32)
        yield Case(name, kernel, want, (4, 7), {"VARIES": varies}, hit=not varies)
