import numpy as np
from cases import RELEASE, Case, integers

if RELEASE >= (3, 5):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def cells_of(ROWS: gl.constexpr, COLUMNS: gl.constexpr, LAYOUT: gl.constexpr):
        rows = gl.arange(0, ROWS, gl.SliceLayout(1, LAYOUT))
        return rows[:, None] * COLUMNS + gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))[None, :]

    @gluon.jit
    def kernel(out, src, SWIZZLE: gl.constexpr):
        tall: gl.constexpr = gl.BlockedLayout([1, 1], [32, 1], [4, 1], [1, 0])
        wide: gl.constexpr = gl.BlockedLayout([1, 4], [1, 32], [4, 1], [1, 0])
        x = gl.load(src + cells_of(128, 32, tall))
        tile = gl.allocate_shared_memory(
            gl.uint8, [128, 32], gl.NVMMASharedLayout(SWIZZLE, 8, 2), x
        )
        gl.store(out + cells_of(32, 128, wide), tile.permute((1, 0)).load(wide))


def cases():
    x = integers(128, 32, high=256, dtype=np.uint8)
    for swizzle in (0, 32) if RELEASE >= (3, 5) else ():
        constants = {"SWIZZLE": swizzle}
        yield Case(
            f"by-{swizzle}", kernel, x.T.copy(), (x,), constants, hit=not swizzle, on_cpu=False
        )
