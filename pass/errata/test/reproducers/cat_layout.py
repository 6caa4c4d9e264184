import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, N: tl.constexpr):
    i = tl.arange(0, N)
    both = tl.cat(tl.load(src + i), tl.load(src + N + i), can_reorder=True)
    tl.atomic_add(out + both, 1)


def cases():
    for n in (4, 64, 512):
        x = np.arange(2 * n, dtype=np.int32)
        yield Case(f"of-{n}", kernel, np.ones_like(x), (x,), {"N": n})
