import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, OTHER: tl.constexpr):
    i = tl.arange(0, 1024)
    x = tl.load(src + i, i % 4 != 2, OTHER)
    tl.store(out + i, x + x)


@triton.jit
def through_abs(out, src):
    i = tl.arange(0, 256)
    size = tl.abs(tl.load(src + i, i == 1, -3.0))
    tl.store(out + i, size - size)


@triton.jit
def half_negated(out, src):
    i = tl.arange(0, 128)
    x, y = tl.load(src + i), tl.load(src + 128 + i)
    y = tl.inline_asm_elementwise("neg.f16 $0, $1;", "=h,h", [y], tl.float16, True, 1)
    pair = tl.interleave(x, y)
    tl.store(out + tl.arange(0, 256), pair + pair)


def cases():
    x = integers(1024, dtype=np.float16)
    want = 2 * np.stack([-x[:128], x[128:256]], 1).ravel()
    yield Case("half-negated", half_negated, want, (-x,))
    yield Case("through-abs", through_abs, 0 * x[:256], (x,), initial=x[:256])
    for other in -3.0, 3.0:
        want = 2 * np.where(np.arange(1024) % 4 != 2, x, np.float16(other))
        yield Case(str(other), kernel, want, (x,), {"OTHER": other}, hit=other < 0)
