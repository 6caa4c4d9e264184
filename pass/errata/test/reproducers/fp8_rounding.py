import numpy as np
import triton
import triton.language as tl
from cases import E4M3, E5M2, Case


@triton.jit
def kernel(out, src, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, tl.load(src + i).to(out.dtype.element_ty))


def cases():
    for name, values, wide, narrow, hit in [
        ("tie", [9, -1.125], np.float16, E5M2, True),
        ("past-a-tie", [1.0625001, 400.19], np.float32, E4M3, True),
        ("from-half", [1.0625, 400], np.float16, E4M3, False),
    ]:
        x = np.array(values, wide)
        yield Case(name, kernel, x.astype(narrow), (x,), {"N": 2}, hit=hit)
