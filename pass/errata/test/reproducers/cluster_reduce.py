import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src):
    tl.store(out, tl.argmax(tl.load(src + tl.arange(0, 1024)), 0))


def cases():
    x = np.roll(np.arange(1024, dtype=np.float32), 700)
    for ctas in 2, 1:
        yield Case(
            f"{ctas}-ctas", kernel, np.int32([699]), (x,), options={"num_ctas": ctas}, hit=ctas > 1
        )
