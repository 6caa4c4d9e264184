import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, base, FILTER: tl.constexpr):
    if FILTER:
        kept = [base + n for n in (3, 4, 6, 9, 12) if n > 3 if n % 3 == 0]
    else:
        kept = [base + n for n in (6, 9, 12)]
    for index in tl.static_range(3):
        tl.store(out + index, kept[index])


def cases():
    if RELEASE >= (3, 5):
        for name, filters in ("filtered", True), ("plain", False):
            yield Case(
                name, kernel, np.int32([16, 19, 22]), (10,), {"FILTER": filters}, hit=filters
            )
