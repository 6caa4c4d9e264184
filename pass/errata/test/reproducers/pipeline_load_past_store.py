import numpy as np
import triton
import triton.language as tl
from cases import OUT, Case, integers


@triton.jit
def rows(out, n, pitch, AHEAD: tl.constexpr, STAGES: tl.constexpr):
    at = out + tl.arange(0, 512)
    for row in tl.range(n, num_stages=STAGES):
        tl.store(out + tl.arange(0, 512) + (row + AHEAD) * 512 if AHEAD else at, tl.load(at) + 3)
        at += pitch if AHEAD == 0 else 512


@triton.jit
def whole_rows(out, n):
    for row in tl.range(n, num_stages=4):
        at = out + row * 512 + tl.arange(0, 512)
        tl.store(at, tl.load(at) + 3)


@triton.jit
def powers(out, matrix, n, BARRIER: tl.constexpr):
    cell = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    factor = tl.load(matrix + cell)
    for step in range(n):
        product = tl.dot(tl.load(out + step * 1024 + cell), factor)
        tl.store(out + (step + 1) * 1024 + cell, product.to(tl.float16))
        if BARRIER:
            tl.debug_barrier()


@triton.jit
def through_another(out, source, n):
    lanes = tl.arange(0, 512)
    for row in tl.range(n, num_stages=4):
        tl.store(out + (row + 1) * 512 + lanes, tl.load(source + row * 512 + lanes) + 3)


@triton.jit
def beside_an_invariant_loop(out, n, m):
    lanes = tl.arange(0, 512)
    for row in tl.range(n, num_stages=3):
        step = 0
        for k in range(m):
            step += k
        tl.store(out + (row + 1) * 512 + lanes, tl.load(out + row * 512 + lanes) + step)


def cases():
    rising = np.repeat(3 * np.arange(9, dtype=np.int32), 512)
    yield Case("invariant-inner", beside_an_invariant_loop, rising, (8, 3))
    start = integers(9, 512, dtype=np.int32)
    for name, ahead, stages, hit in (
        ("next-row", 1, 4, True),
        ("two-rows-on", 2, 4, True),
        ("in-place", 0, 4, True),
        ("one-stage", 1, 1, False),
    ):
        want = start.copy()
        for row in range(6):
            want[row + ahead] = want[row] + 3
        constants = {"AHEAD": ahead, "STAGES": stages}
        yield Case(name, rows, want, (6, 512), constants, hit=hit, initial=start)
    want = start.copy()
    want[0] += 18
    yield Case("pitch-of-zero", rows, want, (6, 0), {"AHEAD": 0, "STAGES": 4}, initial=start)
    yield Case("fixed-pitch", whole_rows, start + 3, (9,), hit=False, initial=start)
    want = start[0] + 3 * np.arange(9, dtype=np.int32)[:, None]
    yield Case("through-another", through_another, want, (OUT, 8), initial=start)
    start = integers(6, 32, 32, dtype=np.float16)
    shift = np.roll(np.eye(32, dtype=np.float16), 1, 1)
    want = np.stack([np.roll(start[0], step, 1) for step in range(6)])
    for name, barrier in ("through-a-dot", False), ("behind-a-barrier", True):
        yield Case(
            name, powers, want, (shift, 5), {"BARRIER": barrier}, hit=not barrier, initial=start
        )
