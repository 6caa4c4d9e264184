import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def assembled(TEXT: tl.constexpr, x, y):
    return tl.inline_asm_elementwise(TEXT, "=r,r,r", [x, y], tl.int32, True, 1)


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    x, y = tl.load(src + i), tl.load(src + 128 + i)
    if FORM == "signs":
        x = assembled("prmt.b32 $0, $1, $2, 0xba98;", x, y) & 255
    elif FORM == "bytes":
        x = assembled("prmt.b32 $0, $1, $2, 0x5140;", x, y) & 255
    elif FORM == "saturated":
        x = assembled("sub.sat.s32 $0, $1, $2;", x + y, y)
    elif FORM == "negated":
        x = assembled("sub.u32 $0, 0, $1; shf.l.wrap.b32 $0, $0, 0, 28;", x, y) + y
    else:
        x = tl.where(assembled("set.lt.u32.s32 $0, $1, $2;", x, y) != 1, x, y)
    tl.store(out + i, x)


def cases():
    x, y = pair = integers(2, 128, low=-(2**31), high=2**31, dtype=np.int64)
    for form, want in {
        "signs": (x >> 7 & 1) * 255,
        "bytes": x & 255,
        "saturated": ((x + y).astype(np.int32) - y).clip(-(2**31), 2**31 - 1),
        "negated": (-x % 2**32 >> 4) + y,
        "all-ones": x,
    }.items():
        want, inputs = want.astype(np.int32), (pair.astype(np.int32),)
        yield Case(form, kernel, want, inputs, {"FORM": form}, hit=form != "bytes", on_cpu=False)
