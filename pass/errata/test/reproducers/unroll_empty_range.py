import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def kernel(out, stop, STEP: tl.constexpr):
    trips = 0
    for _ in tl.range(8, stop, STEP, loop_unroll_factor=4):
        trips += 1
    tl.store(out, trips)


def cases():
    for stop, step in [(0, 4), (37, 4), (0, 1)]:
        want = np.int32([len(range(8, stop, step))])
        yield Case(f"to-{stop}-by-{step}", kernel, want, (stop,), {"STEP": step}, hit=step > 1)
