import triton
import triton.language as tl


@triton.jit
def fill(x, n):
    tl.store(x + tl.arange(0, 4), n)
