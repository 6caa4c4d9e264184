import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, N: tl.constexpr):
    count: tl.constexpr = "red.global.add.u32 [$1], 1; mov.u32 $0, 0;"
    tl.inline_asm_elementwise(count, "=r,l", [out + tl.arange(0, N)], tl.int32, False, 1)


def cases():
    for n in 64, 128:
        yield Case(
            f"{n}-elements", kernel, np.ones(n, np.int32), (), {"N": n}, hit=n < 128, on_cpu=False
        )
