import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def scalar(out, zeros, state, hops, IS_ATOMIC: tl.constexpr):
    lane = tl.arange(0, 128)
    at = lane
    # Only the later warps wait for memory.
    for _ in range(hops):
        at = tl.load(zeros + at, lane >= 32, 0, cache_modifier=".cg")
    tl.store(out + 128 + lane, at)
    old = tl.load(state)
    if IS_ATOMIC:
        tl.atomic_add(state, 1, sem="relaxed")
    else:
        tl.store(state, old + 1)
    tl.store(out + lane, old)


@triton.jit
def row(out, zeros, state, USES_OLD: tl.constexpr):
    rows, columns = tl.arange(0, 4)[:, None], tl.arange(0, 32)
    at = rows * 32 + columns[None, :]
    for _ in range(500):
        at = tl.load(zeros + at, columns[None, :] >= 8, 0, cache_modifier=".cg")
    old = tl.load(state + columns)
    tl.store(state + columns, old + 1000)
    tl.store(out + rows * 32 + columns[None, :], at + (old[None, :] if USES_OLD else 1))


def cases():
    zeros, ones = np.zeros(128, np.int32), np.ones(128, np.int32)
    for name, is_atomic in ("scalar", False), ("atomic", True):
        want = np.append(ones, zeros)
        yield Case(name, scalar, want, (zeros, ones, 2000), {"IS_ATOMIC": is_atomic})
    for name, uses_old in ("row", True), ("unused", False):
        yield Case(name, row, ones, (zeros, ones), {"USES_OLD": uses_old}, hit=uses_old)
