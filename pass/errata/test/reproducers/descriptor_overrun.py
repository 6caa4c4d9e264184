import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


@triton.jit
def kernel(out, columns, FORM: tl.constexpr):
    tl.assume(columns > 0)
    stride = columns if FORM == "dense" else 64
    tiles = tl.make_tensor_descriptor(out, [8, columns], [stride, 1], [8, 64])
    if FORM == "add":
        tiles.atomic_add([0, 0], tl.full([8, 64], 1, tl.int32))
    else:
        tiles.store([0, 0], tl.full([8, 64], 1, tl.int32))


if RELEASE >= (3, 6):
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon.language.nvidia import hopper

    start_store = getattr(hopper.tma, "async_store", None) or hopper.tma.async_copy_shared_to_global

    @gluon.jit
    def in_gluon(out, columns):
        shared: gl.constexpr = gl.NVMMASharedLayout(128, 32)
        tiles = hopper.tma.make_tensor_descriptor(out, [8, columns], [64, 1], [8, 64], shared)
        ones = gl.full([8, 64], 1, gl.int32, gl.BlockedLayout([1, 4], [2, 16], [4, 1], [1, 0]))
        buffer = gl.allocate_shared_memory(gl.int32, [8, 64], shared, ones)
        hopper.fence_async_shared()
        start_store(tiles, [0, 0], buffer)
        hopper.tma.store_wait(0)


def cases():
    if RELEASE < (3, 4):
        return
    for form, columns in ("store", 41), ("add", 43), ("multiple", 48):
        want = np.tile(np.arange(64) < columns, (8, 1)).astype(np.int32)
        yield Case(form, kernel, want, (columns,), {"FORM": form}, hit=form != "multiple")
    if RELEASE >= (3, 6):
        want = np.tile(np.arange(64) < 41, (8, 1)).astype(np.int32)
        yield Case("gluon", in_gluon, want, (41,), on_cpu=False)
    yield Case("dense", kernel, np.ones((8, 44), np.int32), (44,), {"FORM": "dense"}, hit=False)
