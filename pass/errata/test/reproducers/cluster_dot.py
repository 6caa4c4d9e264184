import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def kernel(out, src, other, FORM: tl.constexpr):
    cell = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    if FORM == "batched":
        cell = tl.arange(0, 2)[:, None, None] * 4096 + cell[None, :, :]
    product = tl.dot(tl.load(src + cell), tl.load(other + cell))
    if FORM == "two-dots":
        product = tl.dot(product.to(tl.float16), tl.load(src + cell + 4096))
    tl.store(out + cell, product)


def cases():
    x = integers(2, 64, 64, low=0, high=3)
    for form, want in {
        "batched": x @ x,
        "two-dots": x[0] @ x[0] @ x[1],
        "plain": x[0] @ x[0],
    }.items():
        yield Case(
            form,
            kernel,
            want,
            (x.astype(np.float16),) * 2,
            {"FORM": form},
            {"num_ctas": 2},
            form != "plain",
        )
