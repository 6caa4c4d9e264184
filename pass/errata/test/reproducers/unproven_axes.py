import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    row, col = tl.arange(0, 64), tl.arange(0, 32)
    cells = out + row[:, None] * 32 + col[None, :]
    flat = tl.arange(0, 2048)
    if FORM == "where":
        first = tl.where(tl.load(src + row) % 2 == 0, row, row + 64)
        tl.store(cells, (first[:, None] + col[None, :]) // 4)
    elif FORM == "sum":
        tl.store(cells, ((row * 16 + row)[:, None] + col[None, :]) // 4)
    elif FORM == "pairs":
        pair, wide = tl.arange(0, 2), tl.arange(0, 1024)[None, :]
        tl.store(out + pair[:, None] * 1024 + wide, tl.load(src + ((pair + pair)[:, None] + wide)))
    elif FORM == "remainder":
        tl.store(cells, ((row % (2 << (row // 16)))[:, None] + col[None, :]) // 2)
    elif FORM == "shift":
        tl.store(cells, ((row << (n - 2))[:, None] + col[None, :]) // 4)
    elif FORM == "narrowed":
        tl.store(out + flat, tl.load(src + flat.to(tl.uint8).to(tl.int32)) + (flat.to(tl.int8) < 0))
    elif FORM == "pointer-cast":
        tl.store(out + flat, tl.load((src + flat).to(tl.pointer_type(tl.int8))))
    else:
        tl.store(cells, (row * 16 + row)[:, None] * col[None, :])


def cases():
    x = integers(2048, high=100, dtype=np.int32)
    row, col, flat = np.arange(64)[:, None], np.arange(32), np.arange(2048)
    for form, want, hit in [
        ("where", (row + 64 * (x[:64, None] % 2) + col) // 4, RELEASE < (3, 8)),
        ("sum", (row * 17 + col) // 4, RELEASE < (3, 8)),
        ("pairs", x[flat % 1024 + flat // 1024 * 2], RELEASE < (3, 8)),
        ("remainder", (row % (2 << row // 16) + col) // 2, True),
        ("shift", (row * 2 + col) // 4, True),
        ("narrowed", x[flat % 256] + (flat % 256 >= 128), True),
        ("pointer-cast", x, True),
        ("harmless", row * 17 * col, False),
    ]:
        yield Case(form, kernel, want.ravel().astype(np.int32), (x, 3), {"FORM": form}, hit=hit)
