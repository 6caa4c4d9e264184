import numpy as np
import triton
import triton.language as tl
from cases import E4M3, Case, integers


@triton.jit
def kernel(out, src, FIRST: tl.constexpr):
    i = tl.arange(0, 8)[:, None] * 128 + tl.arange(0, 128)[None, :]
    x = tl.load(src + tl.multiple_of(tl.load(out).to(tl.int32), 4) + i, i >= FIRST, 0.0)
    tl.store(out + 8 + i, x.to(tl.float16))


def cases():
    x = integers(1024)
    for name, first in {"never": 1024, "sometimes": 512}.items():
        want = np.pad(x * (np.arange(1024) >= first), (8, 0)).astype(np.float16)
        yield Case(name, kernel, want, (x.astype(E4M3),), {"FIRST": first}, hit=name == "never")
