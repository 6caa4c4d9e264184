import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, wide, narrow, MASKS: tl.constexpr):
    i = tl.arange(0, 128)
    x = tl.load(wide + i).to(out.dtype.element_ty)
    if MASKS:
        x = (x.to(tl.int16, bitcast=True) & 0x7FF0).to(x.dtype, bitcast=True)
    tl.store(out + tl.arange(0, 256), tl.interleave(x, tl.load(narrow + i)))


def cases():
    x = -integers(128)
    for masks in True, False:
        want = np.stack([abs(x) if masks else x, x], 1).ravel().astype(np.float16)
        inputs = x, x.astype(np.float16)
        yield Case(str(masks), kernel, want, inputs, {"MASKS": masks}, hit=masks)
