import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def arrives(flag):
    tries = 0
    while (tl.atomic_add(flag, 0, sem="relaxed") == 0) & (tries < 200_000):
        tries += 1
    return tries < 200_000


@triton.jit
def kernel(out, data, flags):
    lane = tl.arange(0, 128)
    if tl.program_id(0) == 0:
        # The line is now in this program's first cache, which only an acquire empties.
        tl.store(out + lane, tl.load(data + lane))
        tl.debug_barrier()
        tl.atomic_xchg(flags, 1, sem="release")
        is_written = arrives(flags + 32)
        tl.debug_barrier()
        tl.atomic_add(flags + 32, 0, sem="acquire")
        tl.debug_barrier()
        tl.store(out + lane, tl.where(is_written, tl.load(data + lane), 7))
    else:
        arrives(flags)
        tl.store(data + lane, 7)
        tl.debug_barrier()
        tl.atomic_xchg(flags + 32, 1, sem="release")


def cases():
    zeros = np.zeros(128, np.int32)
    yield Case("stale", kernel, zeros + 7, (zeros, zeros), programs=2)
