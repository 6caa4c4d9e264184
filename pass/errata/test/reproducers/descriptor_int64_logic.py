import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out):
    cells = tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tiles = tl.make_tensor_descriptor(out, [8, 16], [16, 1], [8, 16])
    tiles.atomic_xor([0, 0], cells.to(out.dtype.element_ty) << 30)


def cases():
    for dtype in (np.int64, np.uint64) if RELEASE >= (3, 4) else ():
        before = np.full(128, 2**31 + 5, dtype)
        want = before ^ (np.arange(128, dtype=dtype) << dtype(30))
        yield Case(dtype.__name__, kernel, want, hit=dtype is np.int64, initial=before)
