import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, rows):
    for row in tl.range(rows, flatten=True):
        state = row
        for _ in range(3):
            state *= state
        tl.store(out + row, state)


def cases():
    yield Case("powers", kernel, np.arange(4, dtype=np.int32) ** 8, (4,))
