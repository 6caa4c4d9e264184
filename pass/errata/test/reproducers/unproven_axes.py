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


@triton.jit
def later(out, src, n, FORM: tl.constexpr):
    """Triton is misled only once it has folded the `where`, or has copied the loop's first trip."""
    i = tl.arange(0, 64)
    cells = i[:, None] * 64 + i[None, :]
    total = tl.zeros([64, 64], tl.float32)
    rows = i
    for trip in range(n):
        if FORM == "folded":
            at = ((4 - i) * 2)[:, None] + tl.where(i < 2, tl.arange(0, 64), i)[None, :] + trip * 16
        elif FORM == "first-trip":
            at = (trip - i)[:, None] + i[None, :]
        elif FORM == "second-trip":
            at = (trip + 15 - i)[:, None] + i[None, :]
        elif FORM == "reduced":
            at = (trip - i)[:, None] + i[None, :] + tl.min(rows * trip, 0) * 16
        else:
            at = (16 - rows)[:, None] + i[None, :]
        total = tl.dot(tl.load(src + 256 + at), tl.load(src + cells + trip * 16), total)
        rows += 1
    tl.store(out + cells, total)


def later_cases():
    x, i = integers(8192), np.arange(64)
    for form, first in [
        ("folded", lambda trip: (4 - i) * 2 + trip * 16),
        ("first-trip", lambda trip: trip - i),
        ("second-trip", lambda trip: trip + 15 - i),
        ("reduced", lambda trip: trip - i + trip * trip * 16),
        ("carried", lambda trip: 16 - i - trip),
    ]:
        want = sum(
            x[256 + first(trip)[:, None] + i] @ x[trip * 16 :][:4096].reshape(64, 64)
            for trip in range(3)
        )
        yield Case(form, later, want, (x, 3), {"FORM": form}, hit=RELEASE < (3, 8))


def cases():
    yield from later_cases()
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
