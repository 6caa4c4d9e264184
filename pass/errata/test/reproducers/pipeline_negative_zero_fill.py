import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, src, n, NEGATIVE: tl.constexpr):
    lane = tl.arange(0, 512)
    fill = tl.full([512], -1.0 if NEGATIVE else 1.0, tl.float32) * 0.0
    product = tl.full([512], 1.0, tl.float32)
    for row in tl.range(n, num_stages=3):
        product *= tl.load(src + row * 512 + lane, lane < 256, fill)
    tl.store(out + lane, product)


def cases():
    x = np.ones((3, 512), np.float32)
    for name, fill in (("negative", -0.0), ("positive", 0.0)):
        want = np.repeat(np.float32([1, fill]), 256)
        yield Case(
            name, kernel, want, (x, 3), {"NEGATIVE": name == "negative"}, hit=name == "negative"
        )
