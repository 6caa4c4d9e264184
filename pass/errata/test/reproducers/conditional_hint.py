import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def either(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    if start % 16 == 0:
        tl.store(out + i, tl.load(src + tl.multiple_of(start, 16) + i))
    else:
        tl.store(out + i, tl.load(src + start + i) + 1)


@triton.jit
def after_a_return(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    cells = src + start + i
    if start % 16 != 0:
        tl.store(out + i, tl.load(cells) + 1)
        return
    tl.multiple_of(cells, 16)
    tl.store(out + i, tl.load(cells))


@triton.jit
def only_there(out, src, starts):
    start, i = tl.load(starts), tl.arange(0, 512)
    if tl.program_id(0) == 0:
        tl.store(out + i, tl.load(src + tl.multiple_of(start, 16) + i))


def cases():
    x = np.arange(1024, dtype=np.int32)
    for kernel in either, after_a_return:
        for start in 3, 16:
            name = f"{kernel.__name__.replace('_', '-')}-{start}"
            yield Case(name, kernel, x[start:][:512] + (start == 3), (x, x[start:]))
    yield Case("only-there", only_there, x[16:528], (x, x[16:]), hit=False)
