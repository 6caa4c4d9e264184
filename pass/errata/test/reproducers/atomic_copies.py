import numpy as np
from cases import RELEASE, Case

if RELEASE >= (3, 5):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def kernel(out, SIZE: gl.constexpr):
        i = gl.arange(0, 2, layout=gl.BlockedLayout([SIZE], [32], [4], [0]))
        gl.atomic_add(out + i, i + 1, sem="relaxed")


def cases():
    for size in (4, 2) if RELEASE >= (3, 5) else ():
        want = np.array([1, 2], np.int32)
        yield Case(f"{size}-each", kernel, want, (), {"SIZE": size}, hit=size > 2, on_cpu=False)
