import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    tl.assume(n > 0)
    tl.assume(n < 1024)
    tiles = tl.make_tensor_descriptor(src, [n * 64, 64], [64, 1], [64, 64])
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros([64, 64], tl.int32)
    for tile in range(n):
        if FORM == "in-place":
            old = tiles.load([tile * 64, 0])
            tiles.store([tile * 64, 0], old + 1)
            total += old
        else:
            tiles.store([tile * 64, 0], cells + tile)
            tl.debug_barrier()
            if FORM == "by-pointer":
                total += tl.load(src + tile * 4096 + cells)
            else:
                total += tiles.load([tile * 64, 0])
    tl.store(out + cells, total)


@triton.jit
def cleared_and_counted(out, BY_POINTER: tl.constexpr):
    first, rows = tl.program_id(0) * 64, tl.num_programs(0) * 64
    tiles = tl.make_tensor_descriptor(out, [rows, 128], [128, 1], [64, 128])
    strips = tl.make_tensor_descriptor(out, [rows, 128], [128, 1], [8, 128])
    tiles.store([first, 0], tl.zeros([64, 128], tl.int32))
    if BY_POINTER:
        tl.atomic_add(out + (first + 64) * 128 - 1 - tl.arange(0, 8192), 1, sem="relaxed")
    else:
        for strip in tl.static_range(8):
            strips.atomic_add([first + 56 - 8 * strip, 0], tl.full([8, 128], 1, tl.int32))


def cases():
    ones = np.ones((512, 8192), np.int32)
    for name in ("then-atomic", "then-descriptor") if RELEASE >= (3, 4) else ():
        constants = {"BY_POINTER": name == "then-atomic"}
        yield Case(
            name,
            cleared_and_counted,
            ones,
            (),
            constants,
            on_cpu=False,
            programs=512,
            initial=9 * ones,
        )

    x = integers(9, 4096, dtype=np.int32)
    stored = (9 * np.arange(4096) + 36).astype(np.int32)
    forms = {"by-pointer": stored, "by-descriptor": stored, "in-place": x.sum(0, dtype=np.int32)}
    for form, want in forms.items() if RELEASE >= (3, 4) else ():
        yield Case(form, kernel, want, (x, 9), {"FORM": form}, hit=form != "in-place", on_cpu=False)
