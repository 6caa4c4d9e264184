import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    row = tl.arange(0, 256)[:, None]
    cell = row * 8 + tl.arange(0, 8)[None, :]
    if FORM == "loaded":
        value = tl.load(src + cell)
    else:
        value = tl.broadcast_to(tl.load(src + row), [256, 8])
    if FORM == "through-arithmetic":
        value = value * value
    swap: tl.constexpr = "prmt.b32 $0, $1, 0, 0x1032;"
    tl.store(out + cell, tl.inline_asm_elementwise(swap, "=r,r", [value], tl.int16, True, 2))


def cases():
    x = integers(256, 1, high=100, dtype=np.int16)
    wide = np.repeat(x, 8, 1)
    for form, src, want in (
        ("direct", x, wide),
        ("through-arithmetic", x, wide * wide),
        ("loaded", wide, wide),
    ):
        yield Case(form, kernel, want, (src,), {"FORM": form}, hit=form != "loaded", on_cpu=False)
