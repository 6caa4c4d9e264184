import numpy as np
import triton
import triton.language as tl
from cases import BF16, E4M3, E5M2, RELEASE, Case, Descriptor, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    i = tl.arange(0, 2048)
    if FORM == "groups":
        value = tl.load(src + i // 4, i < n, i.to(tl.float32))
    elif FORM == "one-address":
        value = tl.load(src + tl.zeros_like(i), i < n, i.to(tl.float32))
    elif FORM == "constant-fill":
        value = tl.load(src + i // 4, i < n, 7.0)
    else:
        value = tl.load(src + i, i < n, i.to(tl.float32))
    tl.store(out + i, value + 1)


def cases():
    x, i = integers(2048), np.arange(2048)
    for form, loaded, fill, hit in [
        ("groups", x[i // 4], i, True),
        ("one-address", x[0], i, True),
        ("constant-fill", x[i // 4], 7, False),
        ("distinct-addresses", x, i, False),
    ]:
        want = (np.where(i < 640, loaded, fill) + 1).astype(np.float32)
        yield Case(form, kernel, want, (x, 640), {"FORM": form}, hit=hit)
