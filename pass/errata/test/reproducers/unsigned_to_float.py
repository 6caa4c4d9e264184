import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, THROUGH: tl.constexpr):
    i = tl.arange(0, 512)
    words = tl.load(src + i)
    tl.store(out + i, (words >> 16).to(tl.int8).to(THROUGH).to(tl.float32))


def cases():
    x = integers(512, low=-100, high=100, dtype=np.int32)
    for through in "uint32", "int32":
        want, constants = x.astype(through).astype(np.float32), {"THROUGH": getattr(tl, through)}
        yield Case(through, kernel, want, (x << 16,), constants, hit=through != "int32")
