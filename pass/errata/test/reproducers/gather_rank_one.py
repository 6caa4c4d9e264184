import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, table, picks, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.gather(tl.load(table + tl.arange(0, 64)), tl.load(picks + i), 0))


def cases():
    table = integers(64, high=99)
    for n in 256, 64:
        picks = integers(n, low=0, high=64, dtype=np.int32)
        yield Case(f"{n}-indices", kernel, table[picks], (table, picks), {"N": n}, hit=n > 64)
