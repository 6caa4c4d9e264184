import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, cell):
    kind = cell.dtype.element_ty
    tl.store(out, tl.atomic_cas(cell, tl.full([], 1, kind), tl.full([], 2, kind)))
    tl.debug_barrier()
    tl.store(out + 1, tl.load(cell))


def cases():
    for kind in (np.float32, np.float64, np.int32):
        want, cell = np.array([1, 2], kind), np.ones(1, kind)
        yield Case(kind.__name__, kernel, want, (cell,), hit=kind != np.int32)
