import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    i = tl.arange(0, 2048)
    if FORM == "groups":
        value = tl.load(src + i // 4, i < n, i)
    elif FORM == "one-address":
        value = tl.load(src + tl.zeros_like(i), i < n, i)
    elif FORM == "constant-fill":
        value = tl.load(src + i // 4, i < n, 7)
    else:
        value = tl.load(src + i, i < n, i)
    tl.store(out + i, value * 5)


def cases():
    x, i = integers(2048, dtype=np.int32), np.arange(2048)
    for form, loaded, fill, hit in [
        ("groups", x[i // 4], i, True),
        ("one-address", x[0], i, True),
        ("constant-fill", x[i // 4], 7, False),
        ("distinct-addresses", x, i, False),
    ]:
        want = (np.where(i < 640, loaded, fill) * 5).astype(np.int32)
        yield Case(form, kernel, want, (x, 640), {"FORM": form}, hit=hit)
