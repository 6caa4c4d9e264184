import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def count(out, bounds, STEP: tl.constexpr):
    trips = 0
    for _ in range(0, tl.load(bounds), STEP):
        trips += 1
    tl.store(out, trips)


@triton.jit
def high_bits(out, bounds):
    total = 0
    for i in range(0, tl.load(bounds), 2**30):
        total += (i >> 30).to(tl.int32)
    tl.store(out, total)


@triton.jit
def claimed(out):
    for _ in range(tl.atomic_add(out, 3)):
        tl.atomic_add(out, 100)


def cases():
    for dtype, bound, step, hit in [
        (np.uint8, 200, 1, True),
        (np.uint16, 40000, 1000, True),
        (np.uint32, 3 * 2**30, 2**29, True),
        (np.int8, 100, 1, False),
    ]:
        want, bounds = np.array([bound // step], np.int32), np.array([bound], dtype)
        yield Case(dtype.__name__, count, want, (bounds,), {"STEP": step}, hit=hit)
    yield Case("counter", high_bits, np.array([6], np.int32), (np.array([2**32 - 1], np.uint32),))
    yield Case("side-effect", claimed, np.array([205], np.int32), initial=np.array([2], np.int32))
