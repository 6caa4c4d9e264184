import numpy as np
import triton
import triton.language as tl
from cases import Case

TWICE_THEN_SUM = tl.constexpr("shl.b32 $0, $1, 1; add.s32 $0, $0, $1;")


@triton.jit
def kernel(out, links, n, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    x = i.to(out.dtype.element_ty) + 1
    if FORM == "chase":
        # Each link comes to hold the address of the next.
        for link in range(4):
            tl.store(links + link * 128 + i, (links + (link + 1) * 128 + i).to(tl.int64))
        tl.debug_barrier()
        x = (links + i).to(tl.int64)
    for trip in range(n):
        if FORM == "swap":
            x = tl.atomic_xchg(links + trip * 128 + i, x)
        elif FORM == "compare":
            x = tl.atomic_cas(links + i, x, x + 1000)
        elif FORM == "chase":
            x = tl.load(x.to(tl.pointer_type(tl.int64)))
        elif FORM == "assembly":
            x = tl.inline_asm_elementwise(TWICE_THEN_SUM, "=r,r", [x], tl.int32, True, 1)
        else:
            x = tl.load(links + trip * 128 + i, i > trip, x)
    if FORM == "chase":
        x -= (links + i).to(tl.int64)
    tl.store(out + i, tl.load(links + i) if FORM == "swap" or FORM == "compare" else x)


def cases():
    i, links = np.arange(128), np.arange(5, 645)
    for form, want, dtype in [
        ("swap", i + 1, np.int32),
        ("compare", i + 1005, np.int32),
        ("chase", 0 * i + 3 * 128 * 8, np.int64),
        ("assembly", 27 * (i + 1), np.int32),
        ("fill", np.where(i > 0, np.minimum(i - 1, 2) * 128 + i + 5, 1), np.int32),
    ]:
        inputs = links.astype(dtype), 3
        how = {"hit": form != "fill", "on_cpu": form != "assembly"}
        yield Case(form, kernel, want.astype(dtype), inputs, {"FORM": form}, **how)
