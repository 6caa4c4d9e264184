import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, FORM: tl.constexpr):
    row = tl.arange(0, 128)[:, None]
    cell = row * 32 + tl.arange(0, 32)[None, :]
    x = tl.load(src + cell)
    if FORM == "whole":
        tl.store(out + cell, tl.cumsum(x, 0))
    else:
        tl.store(out + cell, x + tl.cumsum(row * 3, 0, reverse=FORM == "reversed"))


@triton.jit
def spread(out, src, M: tl.constexpr, N: tl.constexpr, WIDTH: tl.constexpr, AXIS: tl.constexpr):
    """The scanned block takes its layout from a wider one."""
    rows = tl.arange(0, M)[:, None, None] * N + tl.arange(0, N)[None, :, None]
    cell = rows * WIDTH + tl.arange(0, WIDTH)[None, None, :]
    tl.store(out + cell, tl.load(src + cell) + tl.cumsum(rows % 7, AXIS))


def spread_case(m, n, width, axis, dtype, warps):
    x = integers(m, n, width, dtype=dtype)
    want = (x + (np.arange(m * n) % 7).reshape(m, n, 1).cumsum(axis)).astype(dtype)
    constants = {"M": m, "N": n, "WIDTH": width, "AXIS": axis}
    name = f"{m}x{n}x{width}-axis{axis}-{dtype.__name__}-{warps}"
    return Case(name, spread, want, (x,), constants, {"num_warps": warps})


def cases():
    yield spread_case(4, 16, 16, 1, np.int32, 1)
    x, column = integers(128, 32, dtype=np.int32), 3 * np.arange(128)[:, None]
    for form, want in {
        "column": x + column.cumsum(0),
        "reversed": x + column[::-1].cumsum(0)[::-1],
        "whole": x.cumsum(0),
    }.items():
        yield Case(form, kernel, want.astype(np.int32), (x,), {"FORM": form}, hit=form != "whole")
