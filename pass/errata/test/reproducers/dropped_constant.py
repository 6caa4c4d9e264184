import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src, n, NARROWS: tl.constexpr):
    i = tl.arange(0, 8)
    kind = tl.float32
    mask = None
    if NARROWS:
        kind = tl.float16
    for _ in range(n):
        if n < 8:
            mask = i < n
            tl.store(out + i, tl.load(src + i).to(kind), mask)
    if n > 8:
        kind = tl.int8
        tl.store(out + i, tl.load(src + i).to(kind))
        return
    mask = i > n
    tl.store(out + i, tl.load(src + i).to(kind), mask)


def cases():
    x = np.full(8, 2049, np.float32)
    for name, narrows in {"wide": False, "narrow": True}.items() if RELEASE >= (3, 5) else ():
        want = (x - narrows) * (np.arange(8) != 5)
        yield Case(name, kernel, want, (x, 5), {"NARROWS": narrows}, hit=False)
