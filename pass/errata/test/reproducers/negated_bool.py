import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case, integers


@triton.jit
def kernel(out, src, N: tl.constexpr, CHOSEN: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.where(tl.load(src + i) > 0, CHOSEN, 0).to(tl.int16).to(tl.bfloat16))


def cases():
    for name, n, chosen in ("pairs", 256, -1), ("single", 128, -1), ("positive", 256, 1):
        x = integers(n, low=-4)
        want, constants = np.where(x > 0, chosen, 0).astype(BF16), {"N": n, "CHOSEN": chosen}
        yield Case(name, kernel, want, (x.astype(BF16),), constants, hit=chosen < 0)
