import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, flag, n, FORM: tl.constexpr):
    lane = tl.arange(0, 512)
    total = tl.zeros([512], tl.int32)
    for row in tl.range(n, num_stages=3):
        x = tl.load(src + row * 512 + lane)
        total += x
        if FORM == "assembly":
            store: tl.constexpr = "st.global.b32 [$1], $2; mov.b32 $0, 0;"
            following = src + (row + 1) * 512 + lane
            tl.inline_asm_elementwise(store, "=r,l,r", [following, x + 1], tl.int32, False, 1)
        elif FORM == "volatile":
            total += tl.load(flag, volatile=True)
        else:
            total = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [total], tl.int32, True, 1)
    tl.store(out + lane, total)


def cases():
    x, flag = integers(5, 512, dtype=np.int32), np.zeros(1, np.int32)
    inputs, total = (x, flag, 4), x[:4].sum(0, dtype=np.int32)
    yield Case("assembly", kernel, 4 * x[0] + 6, inputs, {"FORM": "assembly"}, on_cpu=False)
    yield Case("volatile", kernel, total, inputs, {"FORM": "volatile"})
    yield Case("pure", kernel, total, inputs, {"FORM": "pure"}, hit=False)
