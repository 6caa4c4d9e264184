import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, row, column, BY_PROGRAM: tl.constexpr):
    tiles = tl.make_tensor_descriptor(out + 512, [16, 32], [32, 1], [16, 32])
    if BY_PROGRAM:
        row, column = tl.program_id(0) * 16, 0
    tiles.store([row, column], tl.arange(0, 16)[:, None] * 32 + tl.arange(0, 32)[None, :])


def cases():
    tile = np.arange(512).reshape(16, 32)
    starts = {"above": (-4, 0), "left": (0, -8), "by-program": (0, 0)} if RELEASE >= (3, 4) else {}
    for name, (row, column) in starts.items():
        want, hit = np.zeros((32, 32), np.int32), name != "by-program"
        want[16 : 32 + row, : 32 + column] = tile[-row:, -column:]
        yield Case(name, kernel, want, (row, column), {"BY_PROGRAM": not hit}, hit=hit)
