import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, Descriptor, integers


@triton.jit
def kernel(out, blocks, n, WIDTH: tl.constexpr):
    total = tl.zeros([1, WIDTH], tl.float32)
    for row in tl.range(n, num_stages=3):
        total += blocks.load([row, 0])
    tl.store(out + tl.arange(0, WIDTH)[None, :], total)


def cases():
    for width in (8, 32, 64) if RELEASE >= (3, 4) else ():
        x = integers(7, width, dtype=np.float16)
        inputs, want = (Descriptor(x, [1, width]), 7), x.sum(0, dtype=np.float32)
        yield Case(
            f"{2 * width}-bytes",
            kernel,
            want,
            inputs,
            {"WIDTH": width},
            hit=width < 64,
            on_cpu=False,
        )
