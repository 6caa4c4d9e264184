import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, GROUP: tl.constexpr):
    i = tl.arange(0, 64)
    cells = (i * 16)[:, None] + tl.max_constancy(i // 128, GROUP)[None, :]
    tl.store(out + i[:, None] * 64 + i[None, :], tl.load(src + cells, cells < 1000, 0))


def cases():
    x = np.arange(1024, dtype=np.int32)
    want = np.repeat(np.where(x < 1000, x, 0)[::16], 64)
    for group in 128, 64:
        yield Case(f"by-{group}", kernel, want, (x,), {"GROUP": group}, hit=group > 64)
