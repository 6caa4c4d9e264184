import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, counts, IS_USED: tl.constexpr):
    i = tl.arange(0, 1024)
    count: tl.constexpr = "atom.global.add.u32 $0, [$1], 1;"
    old = tl.inline_asm_elementwise(count, "=r,l", [counts + i], tl.int32, False, 1)
    if IS_USED:
        tl.store(out + i, old)
    tl.debug_barrier()
    tl.store(out + 1024 + i, tl.load(counts + i))


def cases():
    x = integers(1024, dtype=np.int32)
    for name, is_used in ("used", True), ("unused", False):
        want = np.concatenate([x * is_used, x + 1])
        yield Case(name, kernel, want, (x,), {"IS_USED": is_used}, hit=is_used, on_cpu=False)
