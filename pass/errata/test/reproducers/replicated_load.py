import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, zeros, state, WIDTH: tl.constexpr, USES_OLD: tl.constexpr):
    cells = tl.arange(0, 4)[:, None] * 32 + tl.arange(0, 32)[None, :]
    # Only the later warps wait for memory.
    zero, is_slow = cells * 0, (cells % 32 >= 8) if WIDTH else (cells >= 32)
    for _ in range(500):
        zero = tl.load(zeros + cells + zero, is_slow, 0, cache_modifier=".cg")
    if WIDTH:
        state += tl.arange(0, WIDTH)
    tl.store(out + 128 + cells, zero)
    old = tl.load(state)
    tl.store(state, old + 1000)
    tl.store(out + cells, zero + (old if USES_OLD else 1))


def cases():
    want, inputs = (
        (np.arange(256) < 128).astype(np.int32),
        (np.zeros(128, np.int32), np.ones(32, np.int32)),
    )
    for name, width, uses_old in ("scalar", 0, True), ("row", 32, True), ("unused", 32, False):
        yield Case(name, kernel, want, inputs, {"WIDTH": width, "USES_OLD": uses_old}, hit=uses_old)
