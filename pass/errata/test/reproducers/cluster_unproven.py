import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    lanes = tl.arange(0, 1024)
    x = tl.load(src + lanes)
    if FORM == "gather":
        x = tl.gather(x, 1023 - lanes, 0)
    elif FORM == "scan":
        x = tl.cumsum(x, 0)
    elif FORM == "atomic":
        x += tl.atomic_add(src + tl.arange(0, 1), 0)
    tl.store(out + lanes, x)


def cases():
    x = integers(1024, low=1, high=64, dtype=np.int32)
    for form, want in {
        "gather": x[::-1].copy(),
        "scan": x.cumsum(dtype=np.int32),
        "atomic": x + x[0],
        "copy": x,
    }.items():
        yield Case(form, kernel, want, (x,), {"FORM": form}, {"num_ctas": 4}, hit=form != "copy")
