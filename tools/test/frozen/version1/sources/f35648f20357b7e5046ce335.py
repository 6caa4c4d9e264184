import triton
import triton.language as tl


@triton.jit
def views(x, pair, stride, limit, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(pair[0] + i, tl.minimum(tl.load(x + i * stride) + pair[1], limit))
