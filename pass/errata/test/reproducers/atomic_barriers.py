import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def dawdle(links, hops, is_slow):
    """Zero, which the slow lanes take many loads to work out."""
    at = tl.arange(0, 128)
    for _ in range(hops):
        at = tl.load(links + at, is_slow, 0, cache_modifier=".cg")
    return at // 128


@triton.jit
def last_adds_up(out, links, parts, tickets, FENCED: tl.constexpr):
    me, lane = tl.program_id(0), tl.arange(0, 128)
    zero = dawdle(links, 4000 - 2500 * me, lane >= 32 - 32 * me)
    tl.store(parts + me * 128 + lane, zero + 1)
    if FENCED:
        tl.debug_barrier()
    if tl.atomic_add(tickets, 1) == 1:
        halves = tl.load(parts + lane, volatile=True), tl.load(parts + 128 + lane, volatile=True)
        tl.store(out + lane, halves[0] + halves[1])


@triton.jit
def reads_back(out, links, parts, tickets):
    lane = tl.arange(0, 128)
    tl.store(parts + lane, dawdle(links, 2000, lane < 32))
    tl.atomic_add(tickets, 2, sem="acquire")
    tl.store(out + lane, tl.load(tickets + lane * 0, volatile=True))


@triton.jit
def accumulates(out, src):
    lane = tl.arange(0, 128)
    tl.atomic_add(out + lane, tl.load(src + lane))


@triton.jit
def keeps_totals(out, src, n):
    for row in range(n):
        x = tl.load(src + row * 128 + tl.arange(0, 128))
        tl.store(src + row * 128 + tl.arange(0, 128), x + 1)
        tl.atomic_max(out + tl.arange(0, 128), x)
        tl.atomic_add(out + 128, tl.sum(x))


def cases():
    want = np.append(np.ones(128, np.float32), np.float32(384))
    yield Case("totals", keeps_totals, want, (np.ones(384, np.float32), 3), hit=False)
    twos, links = np.full(128, 2, np.int32), np.roll(np.arange(128, dtype=np.int32), -1)
    inputs = links, np.zeros(256, np.int32), np.zeros(1, np.int32)
    for name, is_fenced in ("release", False), ("fenced", True):
        constants = {"FENCED": is_fenced}
        yield Case(name, last_adds_up, twos, inputs, constants, hit=not is_fenced, programs=2)
    yield Case("acquire", reads_back, twos, inputs)
    yield Case("counts", accumulates, twos, (twos,), hit=False)
