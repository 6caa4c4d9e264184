import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case, Descriptor, integers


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


@triton.jit
def in_a_branch(out, a, b, n, BY_DESCRIPTOR: tl.constexpr):
    cells = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    squares, total = tl.zeros([64, 64], tl.float32), tl.zeros([64, 64], tl.float32)
    for trip in tl.range(n, num_stages=4):
        left = a.load([trip * 64, 0]) if BY_DESCRIPTOR else tl.load(a + trip * 4096 + cells)
        right = tl.load(b + trip * 4096 + cells)
        squares += tl.dot(left * left, right)
        if trip % 3 != 1:
            total = tl.dot(left, right, total)
    tl.store(out + cells, squares + total)


def cases():
    a, b = integers(2, 8, 64, 64, low=-3, high=4)
    want = (a * a @ b).sum(0) + (a @ b)[np.arange(8) % 3 != 1].sum(0)
    a, b = a.astype(np.float16).reshape(512, 64), b.astype(np.float16)
    yield Case("branch", in_a_branch, want, (a, b, 8), {"BY_DESCRIPTOR": False})
    if RELEASE >= (3, 4):
        inputs = Descriptor(a, [64, 64]), b, 8
        yield Case("branch-tiles", in_a_branch, want, inputs, {"BY_DESCRIPTOR": True}, on_cpu=False)

    a, b = integers(2, 4096, 128, low=-3, high=4)
    inputs = a.astype(np.float16), b.astype(np.float16), 4096
    for form, extra in {
        "left-sum": a.sum(0),
        "right-squares": (b * b).sum(0),
        "dot-only": np.zeros(128, np.float32),
    }.items():
        want = np.vstack([extra, a.T @ b])
        yield Case(form, kernel, want, inputs, {"FORM": form}, hit=form != "dot-only", programs=4)
