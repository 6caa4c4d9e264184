import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def larger(a, b):
    return tl.where(a > b, a, b)


@triton.jit
def kernel(out, FIRST: tl.constexpr):
    two = tl.arange(0, 2)
    cells = two[:, None, None] * 4 + two[None, :, None] * 2 + two[None, None, :]
    x = tl.full([2, 2, 2], 1, tl.float16)
    for row in range(4, 201, 32):
        for column in range(FIRST, FIRST + 14, 2):
            y = tl.full([2, 2, 2], 1, tl.float16)
            for _ in tl.range(0, row + 1, 32, loop_unroll_factor=3 if FIRST < 0 else 1):
                x = tl.abs(x)
                y = tl.join(tl.reduce(x, 1, larger), tl.full([2, 2], 1, tl.float16))
            tl.store(out + (column - FIRST) * 16 + row * 112 + cells, y)


def cases():
    want = np.zeros(201 * 112 + 224, np.float16)
    want[np.add.outer(np.arange(4, 201, 32) * 112, np.arange(7) * 32)[..., None] + np.arange(8)] = 1
    yield Case("from-zero", kernel, want, (), {"FIRST": 0}, hit=False)
    if RELEASE < (3, 9):
        yield Case("from-below", kernel, want, (), {"FIRST": -12})
