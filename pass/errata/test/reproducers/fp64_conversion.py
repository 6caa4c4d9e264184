import numpy as np
import triton
import triton.language as tl
from cases import E4M3, E5M2, Case, integers


@triton.jit
def kernel(out, src, ROUNDING: tl.constexpr):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.load(src + i).to(out.dtype.element_ty, ROUNDING))


def cases():
    # Just off the midpoints, where rounding to float32 first would make ties.
    for dtype in E5M2, E4M3:
        codes = np.arange(120, dtype=np.uint8).view(dtype).astype(np.float64)
        middle = (codes[:-1] + codes[1:]) / 2
        src = np.concatenate([middle * (1 + 2**-40), middle * (1 - 2**-40)])
        want = np.concatenate([codes[1:], codes[:-1]])
        src, want = (np.resize(np.r_[x, -x, 0.0, -0.0, np.nan], 512) for x in (src, want))
        yield Case(f"to-{dtype.__name__}", kernel, want.astype(dtype), (src,), {"ROUNDING": None})
    yield Case("from-fp8", kernel, want, (want.astype(E4M3),), {"ROUNDING": None})
    # All the numbers of one kind of fp8, as the other.
    others = np.resize(np.arange(255, dtype=np.uint8).view(E4M3), 512)
    nearest = others.astype(np.float32).astype(E5M2)
    yield Case("between-fp8", kernel, nearest, (others,), {"ROUNDING": None})
    whole = integers(512, low=-99, high=99, dtype=np.float64)
    for dtype in np.float32, np.float16:
        name = f"toward-zero-{dtype.__name__}"
        step = np.spacing(np.abs(whole).astype(dtype)).astype(np.float64) * np.sign(whole)
        yield Case(
            name, kernel, whole.astype(dtype), (whole + step * (1 - 2**-20),), {"ROUNDING": "rtz"}
        )
    yield Case("nearest", kernel, whole.astype(np.float32), (whole,), {"ROUNDING": None}, hit=False)
