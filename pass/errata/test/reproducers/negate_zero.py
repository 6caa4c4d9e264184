import numpy as np
import triton
import triton.language as tl
from cases import BF16, Case


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    i = tl.arange(0, 8)
    x = tl.load(src + i)
    if FORM == "stored":
        x = -x
    elif FORM == "reciprocal":
        x = 1 / -x
    elif FORM == "subtraction":
        x = 0 - x
    else:
        x = tl.exp2(-x * 2)
    tl.store(out + i, x)


def cases():
    x = np.float32([0.0, -0.0, 1, -2, 0.0, np.inf, -np.inf, np.nan])
    for dtype in np.float32, np.float16, BF16, np.float64:
        yield Case(
            dtype.__name__, kernel, (-x).astype(dtype), (x.astype(dtype),), {"FORM": "stored"}
        )
    with np.errstate(divide="ignore"):
        yield Case("reciprocal", kernel, 1 / -x, (x,), {"FORM": "reciprocal"})
    yield Case("subtraction", kernel, 0 - x, (x,), {"FORM": "subtraction"}, hit=False)
    yield Case("exponent", kernel, np.exp2(-x * 2), (x,), {"FORM": "exponent"}, hit=False)
