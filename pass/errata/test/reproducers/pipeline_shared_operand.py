import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, a, b, k, FORM: tl.constexpr):
    d = tl.arange(0, 128)
    product = tl.zeros([128, 128], tl.float32)
    extra = tl.zeros([128], tl.float32)
    for first in range(0, k, 64):
        cell = (first + tl.arange(0, 64))[:, None] * 128 + d[None, :]
        left, right = tl.load(a + cell), tl.load(b + cell)
        if FORM == "left-sum":
            extra += tl.sum(left.to(tl.float32), 0)
        elif FORM == "right-squares":
            extra += tl.sum((right * right).to(tl.float32), 0)
        product = tl.dot(tl.trans(left), right, product)
    tl.store(out + d, extra)
    tl.store(out + 128 + d[:, None] * 128 + d[None, :], product)


def cases():
    a, b = integers(2, 4096, 128, low=-3, high=4)
    inputs = a.astype(np.float16), b.astype(np.float16), 4096
    for form, extra in {
        "left-sum": a.sum(0),
        "right-squares": (b * b).sum(0),
        "dot-only": np.zeros(128, np.float32),
    }.items():
        want = np.vstack([extra, a.T @ b])
        yield Case(form, kernel, want, inputs, {"FORM": form}, hit=form != "dot-only", programs=4)
