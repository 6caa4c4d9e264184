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


def cases():
    if RELEASE < (3, 4):
        return
    for form, columns in ("store", 41), ("add", 43), ("multiple", 48):
        want = np.tile(np.arange(64) < columns, (8, 1)).astype(np.int32)
        yield Case(form, kernel, want, (columns,), {"FORM": form}, hit=form != "multiple")
    yield Case("dense", kernel, np.ones((8, 44), np.int32), (44,), {"FORM": "dense"}, hit=False)
