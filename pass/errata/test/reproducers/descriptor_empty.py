import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, rows, columns, IS_PROMISED: tl.constexpr):
    if IS_PROMISED:
        tl.assume(rows > 0)
        tl.assume(columns > 0)
    tile = tl.make_tensor_descriptor(src, [rows, columns], [32, 1], [16, 32]).load([0, 0])
    tl.store(out + tl.arange(0, 16)[:, None] * 32 + tl.arange(0, 32)[None, :], tile + 1)
    tl.make_tensor_descriptor(out + 512, [rows, columns], [32, 1], [16, 32]).store([0, 0], tile + 1)


@triton.jit
def experts(out, src, counts, n):
    tiles = tl.make_tensor_descriptor(src, [16, 32], [32, 1], [16, 32])
    total = tl.zeros([16, 32], tl.float32)
    for expert in tl.range(n, num_stages=3):
        if expert != 2:
            tiles = tl.make_tensor_descriptor(
                src, [tl.load(counts + expert), 32], [32, 1], [16, 32]
            )
        total += tiles.load([0, 0])
    tl.store(out + tl.arange(0, 16)[:, None] * 32 + tl.arange(0, 32)[None, :], total)


def cases():
    if RELEASE < (3, 4):
        return
    x = integers(16, 32)
    shapes = {"no-rows": (0, 32), "no-columns": (16, 0), "full": (16, 32), "promised": (16, 32)}
    for name, shape in shapes.items():
        want, hit = (
            np.stack([x + 1, x + 1] if all(shape) else [x * 0 + 1, x * 0]),
            name != "promised",
        )
        yield Case(name, kernel, want, (x, *shape), {"IS_PROMISED": not hit}, hit=hit)
    want = x * sum(np.arange(16)[:, None] < count for count in (5, 0, 0, 9)).astype(np.float32)
    yield Case("carried", experts, want, (x, np.int32([5, 0, 16, 9]), 4))
