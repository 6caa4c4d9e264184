import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, zeros, state, WIDTH: tl.constexpr, USES_OLD: tl.constexpr):
    cells = tl.arange(0, 4)[:, None] * 32 + tl.arange(0, 32)[None, :]
    # Only the later warps wait for memory.
    zero, is_slow = cells * 0, (cells % 32 >= 8) if WIDTH > 1 else (cells >= 32)
    for _ in range(500):
        zero = tl.load(zeros + cells + zero, is_slow, 0, cache_modifier=".cg")
    if WIDTH:
        state += tl.arange(0, WIDTH)
    tl.store(out + 128 + cells, zero)
    old = tl.load(state)
    if WIDTH == 1:
        tl.atomic_add(state, 1000, sem="relaxed")
    else:
        tl.store(state, old + 1000)
    tl.store(out + cells, zero + (old if USES_OLD else 1))


def cases():
    want, inputs = (
        (np.arange(256) < 128).astype(np.int32),
        (np.zeros(128, np.int32), np.ones(32, np.int32)),
    )
    forms = ("scalar", 0, True), ("atomic", 1, True), ("row", 32, True), ("unused", 32, False)
    for name, width, uses_old in forms:
        yield Case(name, kernel, want, inputs, {"WIDTH": width, "USES_OLD": uses_old}, hit=uses_old)
