import triton
import triton.language as tl


@triton.jit
def described(blocks, out):
    tl.store(out + tl.arange(0, 16), tl.sum(blocks.load([2, 0]), 0))
