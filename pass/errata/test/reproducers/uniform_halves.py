import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case

#: In other releases, LLVM does not pair these bytes up.
PAIRING = (3, 5), (3, 6), (3, 9)


@triton.jit
def kernel(out, n, VARIES: tl.constexpr):
    i = tl.arange(0, 512)
    x = (i if VARIES else tl.full([512], 1, tl.int32)).to(tl.uint8)
    for _ in range(0, n, 32):
        x ^= tl.sum(tl.full([1, 512], 2, tl.uint8), 0).to(tl.uint8)
    tl.store(out + i, x)


def cases():
    for varies in False, True:
        want = (np.arange(512) if varies else np.ones(512)).astype(np.uint8) ^ 2
        options, hit = {"num_warps": 2}, not varies and RELEASE in PAIRING
        yield Case(str(varies), kernel, want, (80,), {"VARIES": varies}, options, hit)
