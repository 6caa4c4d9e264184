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


#: A user's own may have a predicate, and may cut off what is negative.
IF_ODD = tl.constexpr(
    "{ .reg .pred odd, even; .reg .b32 left; and.b32 left, $1, 1; setp.eq.u32 odd|even, left, 1; "
    "mov.b32 left, 0xfff70003; mov.b32 $0, 0; @odd add.s16x2 $0, left, $1; "
    "@even add.s16x2 $0, left, left; @!even min.s16x2.relu $0, $0, $1; }"
)


@triton.jit
def kernel(out, number, TEXT: tl.constexpr):
    number += tl.program_id(0)
    tl.store(out, tl.inline_asm_elementwise(TEXT, "=r,r", [number], tl.int32, True, 1))


def cases():
    for name, text, number, want in [
        ("constant", LOW_BYTE_LESS_FIVE, 0x5607, 0x20002),
        ("predicated", IF_ODD, 0x20005, 0x5),
    ]:
        yield Case(
            name, kernel, np.array([want], np.int32), (number,), {"TEXT": text.value}, on_cpu=False
        )
