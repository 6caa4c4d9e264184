import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, SHIFT: tl.constexpr):
    i = tl.arange(0, 128)
    x = tl.load(src + i)
    operands = [x, x >> SHIFT]
    y = tl.inline_asm_elementwise(
        "lop3.b32 $0, $1, $2, 7, 0x6a;", "=r,r,r", operands, tl.int32, True, 1
    )
    tl.store(out + i, y & 7)


def cases():
    x = np.arange(128, dtype=np.int32)
    for shift in 0, 1:
        yield Case(str(shift), kernel, ~(x & x >> shift) & 7, (x,), {"SHIFT": shift}, hit=not shift)
