import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    i = tl.arange(0, 8)
    kind = tl.float32
    mask = None
    if FORM == "at-compile-time":
        kind = tl.float16
    if n < 8:
        if FORM == "within" or FORM == "mask":
            mask = i < n
        if FORM == "dtype" or FORM == "set-again":
            kind = tl.float16
        tl.store(out + i, tl.load(src + i).to(kind), mask)
    if FORM == "set-again":
        kind = tl.float32
    tl.store(out + 8 + i, tl.load(src + i).to(kind), mask if FORM == "mask" else None)


def cases():
    if RELEASE < (3, 5):
        return
    x = np.full(8, 2049, np.float32)
    for form, halves in {
        "within": (x * (np.arange(8) < 5), x),
        "set-again": (x - 1, x),
        "at-compile-time": (x - 1, x - 1),
    }.items():
        hit = form != "at-compile-time"
        yield Case(form, kernel, np.stack(halves), (x, 5), {"FORM": form}, hit=hit)
