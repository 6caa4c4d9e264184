import numpy as np
import triton
import triton.language as tl
from cases import E4M3, Case, integers


@triton.jit
def kernel(out, src, COLUMNS: tl.constexpr):
    rows, columns, depth = tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :], tl.arange(0, 64)
    left = tl.load(src + rows * 64 + depth[None, :])
    product = tl.dot(left, tl.load(src + depth[:, None] * 64 + columns))
    product = tl.where(columns * 4 < COLUMNS * 4 - 1, product, 0)
    tl.store(out + rows * 32 + columns, product.to(tl.float8e4nv))


def cases():
    x = integers(64, 64, low=0, high=2)
    for name, columns in {"masked": 3, "whole": 32}.items():
        want = ((x @ x[:, :32]) * (np.arange(32) < columns)).astype(E4M3)
        inputs = (x.astype(np.float16),)
        yield Case(name, kernel, want, inputs, {"COLUMNS": columns}, hit=name == "masked")
