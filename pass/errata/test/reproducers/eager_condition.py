import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def tickets(out, n):
    if n > 5 and tl.atomic_add(out, 1) == 0:
        tl.atomic_add(out, 10)
    if n < 5 or (n > 0 and tl.atomic_add(out, 100) > 0):
        tl.atomic_add(out, 1000)


@triton.jit
def search(out, src, n, stride):
    i = n - 1
    while i >= 0 and tl.load(src + i.to(tl.int64) * stride * stride) != 0:
        i -= 1
    tl.store(out, i)


@triton.jit
def unrelated(out, src, ALWAYS: tl.constexpr):
    if (ALWAYS and tl.atomic_add(out, 1, sem="relaxed") == 0) and tl.load(src) > 0:
        tl.atomic_add(out, 1, sem="relaxed")


@triton.jit
def decided(out, n, OPTIONAL: tl.constexpr):
    if n > 0 and (OPTIONAL is not None and tl.load(OPTIONAL + n) > 0):
        tl.store(out, tl.load(OPTIONAL))
    tl.atomic_add(out, 1 if not (n > 5 and tl.atomic_add(out, 10) == 0) else 100)


def cases():
    ones = np.ones(1, np.int32)
    yield Case("few", tickets, ones * 1000, (3,))
    yield Case("many", tickets, ones * 1111, (7,))
    yield Case("far-below", search, -ones, (ones, 0, 2**22))
    yield Case("unrelated", unrelated, 2 * ones, (ones,), {"ALWAYS": True}, hit=False)
    if RELEASE >= (3, 4):
        yield Case("decided", decided, ones, (3,), {"OPTIONAL": None})
