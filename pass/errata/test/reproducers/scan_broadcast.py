import numpy as np
import triton
import triton.language as tl
from cases import BF16, E4M3, E5M2, RELEASE, Case, Descriptor, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    row = tl.arange(0, 128)[:, None]
    cell = row * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(src + cell)
    if FORM == "whole":
        tl.store(out + cell, tl.cumsum(x, 0))
    else:
        tl.store(out + cell, x + tl.cumsum(row * 3, 0, reverse=FORM == "reversed"))


def cases():
    x, column = integers(128, 32, dtype=np.int32), 3 * np.arange(128)[:, None]
    for form, want in {"column": x + column.cumsum(0), "reversed": x + column[::-1].cumsum(0)[::-1], "whole": x.cumsum(0)}.items():
        yield Case(form, kernel, want.astype(np.int32), (x,), {"FORM": form}, hit=form != "whole")
