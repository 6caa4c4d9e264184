import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, xs, ys):
    i = tl.arange(0, 1024)
    tl.store(out + i, tl.fdiv(tl.load(xs + i), tl.load(ys + i), ieee_rounding=True))


def cases():
    x, y = integers(2, 1024, high=2**24)
    yield Case("float32", kernel, x / y, (x, y))
