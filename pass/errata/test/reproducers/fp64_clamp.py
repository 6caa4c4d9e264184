import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, NAN: tl.constexpr):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.clamp(tl.load(src + i), -1.0, 1.0, NAN))


def cases():
    x, kinds = np.array([-3, 0.5, 2, np.nan]), tl.PropagateNan
    yield Case("keeps-nan", kernel, x.clip(-1, 1), (x,), {"NAN": kinds.ALL})
    yield Case("drops-nan", kernel, np.fmin(np.fmax(x, -1), 1), (x,), {"NAN": kinds.NONE})
