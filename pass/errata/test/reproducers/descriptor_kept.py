import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def kernel(out, src, n, FORM: tl.constexpr):
    cells = tl.arange(0, 8)[:, None] * 32 + tl.arange(0, 32)[None, :]
    old = tl.make_tensor_descriptor(src, [8, 32], [32, 1], [8, 32])
    for trip in range(n):
        if FORM == "read-first":
            tl.store(out + trip * 256 + cells, old.load([0, 0]))
        new = tl.make_tensor_descriptor(src + (trip + 1) * 256, [8, 32], [32, 1], [8, 32])
        if FORM == "read-later":
            tl.store(out + trip * 256 + cells, old.load([0, 0]))
        old = new


@triton.jit
def in_a_while(out, src, n, KEEPS: tl.constexpr):
    cells = tl.arange(0, 8)[:, None] * 32 + tl.arange(0, 32)[None, :]
    new = tl.make_tensor_descriptor(src, [8, 32], [32, 1], [8, 32])
    trip = 0
    while trip < n:
        old = new
        if trip != 2:
            new = tl.make_tensor_descriptor(src + (trip + 1) * 256, [8, 32], [32, 1], [8, 32])
        tl.store(out + trip * 256 + cells, (old if KEEPS else new).load([0, 0]))
        trip += 1


def cases():
    x = integers(5, 256, high=100)
    for form in ("read-later", "read-first") if RELEASE >= (3, 4) else ():
        yield Case(form, kernel, x[:4], (x, 4), {"FORM": form}, hit=form == "read-later")
    for keeps in (True, False) if RELEASE >= (3, 4) else ():
        want = x[[0, 1, 2, 2] if keeps else [1, 2, 2, 4]]
        yield Case(
            "while" if keeps else "replaced", in_a_while, want, (x, 4), {"KEEPS": keeps}, hit=keeps
        )
