import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, source, FORM: tl.constexpr):
    lanes = tl.arange(0, 64)
    total = lanes
    if FORM == "while":
        trip = 0
        while trip < 0:
            total += tl.load(source + trip * 64 + lanes)
            trip += 1
    elif tl.load(source) > tl.load(source + (FORM == "live")):
        total += tl.load(source + lanes)
    tl.store(out + lanes, total)


def cases():
    lanes = np.arange(64, dtype=np.int32)
    for form in ("while", "if", "live"):
        yield Case(form, kernel, lanes, (lanes,), {"FORM": form}, hit=form != "live")
