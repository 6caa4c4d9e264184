import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, other, SAME: tl.constexpr):
    lane = tl.arange(0, 128)
    store: tl.constexpr = "st.global.b32 [$1], $2; mov.b32 $0, 0;"
    raised = tl.load(src + lane) + 1
    tl.inline_asm_elementwise(store, "=r,l,r", [src + lane, raised], tl.int32, False, 1)
    tl.store(out + lane, tl.load((src if SAME else other) + lane))


def cases():
    x = integers(128, dtype=np.int32)
    yield Case("same-array", kernel, x + 1, (x, x), {"SAME": True}, on_cpu=False)
    yield Case("another-array", kernel, x, (x, x), {"SAME": False}, hit=False, on_cpu=False)
