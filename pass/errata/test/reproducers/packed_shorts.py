import numpy as np
import triton
import triton.language as tl
from cases import Case

#: LLVM makes this of a convolution's indices, though only with some tiles.
LOW_BYTE_LESS_FIVE = tl.constexpr(
    "{ .reg .b32 pair, five; .reg .b16 low, high; cvt.u16.u32 low, $1; shr.u16 high, low, 9; "
    "mov.b32 pair, {low, high}; and.b32 pair, pair, 16711935; mov.b32 five, 65531; "
    "add.s16x2 pair, pair, five; mov.b32 {low, _}, pair; mov.b32 $0, {low, low}; }"
)


@triton.jit
def kernel(out, number):
    number += tl.program_id(0)
    tl.store(
        out, tl.inline_asm_elementwise(LOW_BYTE_LESS_FIVE, "=r,r", [number], tl.int32, True, 1)
    )


def cases():
    yield Case("constant", kernel, np.array([0x20002], np.int32), (0x5607,), on_cpu=False)
