from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def double(X):
    at = X + gl.arange(0, 128, layout=gl.BlockedLayout([1], [32], [4], [0]))
    flat: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    shared = gl.allocate_shared_memory(gl.float32, [128], flat, gl.load(at))
    gl.store(at, shared.load(at.type.layout) * 2)
