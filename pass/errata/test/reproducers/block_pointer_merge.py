import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, integers


@triton.jit
def rows_of(array, length):
    return tl.make_block_ptr(array, [4, length], [32, 1], [0, 0], [1, 32], [1, 0])


@triton.jit
def moved_if(condition, pointer):
    if condition:
        return tl.advance(pointer, [1, 0])
    return pointer


@triton.jit
def kernel(out, a, b, n, FORM: tl.constexpr):
    this, that = rows_of(a, 32), rows_of(b, 20)
    total = tl.zeros([1, 32], tl.int32)
    if FORM == "branch":
        if n > 2:
            this = tl.advance(that, [1, 0])
        total += tl.load(this, boundary_check=[1], padding_option="zero")
    elif FORM == "while":
        while n > 0:
            total += tl.load(this)
            this, n = tl.advance(this, [1, 0]), n - 1
    elif FORM == "unused":
        while n > 0:
            total += n
            this, n = tl.advance(this, [1, 0]), n - 1
    elif FORM == "select":
        further = tl.advance(this, [2, 0])
        total += tl.load(further if n > 2 else this)
    elif FORM == "returned":
        for trip in range(n):
            this = moved_if(trip != 1, this)
            total += tl.load(this)
    else:
        for _ in range(n):
            total += tl.load(this, boundary_check=[1], padding_option="zero")
            this = tl.advance(this, [1, 0])
            if FORM == "swap":
                this, that = that, this
    tl.store(out + tl.arange(0, 32)[None, :], total)


def cases():
    a, b = integers(4, 32, dtype=np.int32), integers(4, 32, low=10, high=99, dtype=np.int32)
    cut = b * (np.arange(32) < 20)
    forms = {"branch": cut[1], "swap": a[0] + cut[0] + a[1], "advance": a[0] + a[1] + a[2]}
    forms |= {"while": forms["advance"], "select": a[2], "returned": 2 * a[1] + a[2]}
    forms["unused"] = np.full(32, 6, np.int32)
    for form, want in forms.items() if RELEASE < (3, 8) else ():
        yield Case(form, kernel, want, (a, b, 3), {"FORM": form}, hit=form != "advance")
