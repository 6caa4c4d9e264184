import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, cells, N: tl.constexpr):
    lanes = tl.arange(0, N)
    tl.store(out + lanes, tl.atomic_cas(cells + lanes, lanes % 4, -lanes, sem="relaxed"))
    tl.debug_barrier()
    tl.store(out + N + lanes, tl.load(cells + lanes))


def cases():
    for n in 1024, 256:
        x, lanes = integers(n, dtype=np.int32), np.arange(n, dtype=np.int32)
        want = np.concatenate([x, np.where(x == lanes % 4, -lanes, x)])
        yield Case(f"of-{n}", kernel, want, (x,), {"N": n}, hit=n > 256)
