import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, n, COUNTS: tl.constexpr):
    lane = tl.arange(0, 512)
    total = tl.zeros([512], tl.int32)
    for trip in tl.range(n, num_stages=3):
        if trip % 2 == 0:
            row = trip
        else:
            row = trip // 2
            if COUNTS:
                tl.atomic_add(out + 512, 1)
        total += tl.load(src + row * 512 + lane)
    tl.store(out + lane, total)


def cases():
    x = integers(4, 512, dtype=np.int32)
    for name, counts in ("counts", True), ("pure", False):
        want = np.append(x[[0, 0, 2, 1]].sum(0), 2 * counts).astype(np.int32)
        yield Case(name, kernel, want, (x, 4), {"COUNTS": counts}, hit=counts)
