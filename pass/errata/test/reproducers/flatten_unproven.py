import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, length, rounds, n, FORM: tl.constexpr):
    tl.assume(n > 0)
    lane = tl.arange(0, 128)
    total, weight, other = tl.zeros([128], tl.int32), 1, 5
    for _ in tl.range(0, rounds, flatten=True):
        trips = n
        if FORM == "bound":
            trips = tl.load(length).to(tl.uint8).to(tl.int32)
        heavier, before = weight + 1, total
        for j in range(0, trips):
            total += tl.load(src + j * 128 + lane) * weight
            if FORM == "from-prologue":
                total += heavier
        if FORM == "bound":
            tl.debug_barrier()
            tl.store(length, trips + 1)
            tl.debug_barrier()
        elif FORM == "swap":
            weight, other = other, weight
        elif FORM == "old-total":
            tl.store(out + 128 + lane, before)
        else:
            weight = heavier
    tl.store(out + lane, total)


@triton.jit
def two_layouts(out, src, rounds):
    cell = tl.arange(0, 1)[None, :]
    last = tl.full([1, 1], 1.0, tl.float32)
    for round in tl.range(0, rounds, flatten=True):
        early, late = tl.split(tl.broadcast_to(last[:, :, None], [1, 1, 2]))
        tl.atomic_add(out + cell, early)
        for trip in range(3):
            last = tl.load(src + trip + cell)
        tl.store(out + 1 + round + cell, late)


@triton.jit
def invariant_scan(out, src, n):
    tl.assume(n > 0)
    lane = tl.arange(0, 128)
    first = tl.load(src + lane)
    current = first
    for round in tl.range(2, flatten=True):
        total = tl.zeros([128], tl.int32)
        for _ in range(n):
            total += current
        current = tl.cumsum(first)
        tl.store(out + round * 128 + lane, total)


def cases():
    x = integers(128, dtype=np.int32)
    yield Case("invariant-scan", invariant_scan, np.int32([x, x.cumsum()]) * 3, (x, 3))
    yield Case("two-layouts", two_layouts, np.float32([8, 1, 7]), (np.float32([5, 6, 7]), 2))
    x, nothing = integers(8, 128, dtype=np.int32), np.zeros(128, np.int32)
    each = x[:2].sum(0)
    for form, want in {
        "bound": (sum(x[:n].sum(0) for n in range(2, 6)), nothing),
        "from-prologue": (each * 10 + 28, nothing),
        "swap": (each * 12, nothing),
        "old-total": (each * 4, each * 3),
        "from-epilogue": (each * 10, nothing),
    }.items():
        inputs = (x, np.array([2], np.int32), 4, 2)
        want = np.concatenate(want).astype(np.int32)
        yield Case(form, kernel, want, inputs, {"FORM": form}, hit=form != "from-epilogue")
