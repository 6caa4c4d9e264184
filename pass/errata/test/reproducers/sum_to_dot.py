import numpy as np
import triton
import triton.language as tl
from cases import Case, integers


@triton.jit
def cells(rows: tl.constexpr, columns: tl.constexpr):
    return tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]


@triton.jit
def kernel(out, a, b, K: tl.constexpr, AXIS: tl.constexpr):
    left, right = tl.load(a + cells(16, K)), tl.load(b + cells(K, 16))
    total = tl.sum(left[:, :, None] * right[None, :, :], AXIS)
    tl.store(out + cells(total.shape[0], total.shape[1]), total)


def cases():
    for name, k, axis, dtype in [
        ("first-axis", 16, 0, np.float32),
        ("not-a-cube", 32, 2, np.float32),
        ("float64", 16, 1, np.float64),
    ]:
        a, b = integers(16, k, dtype=dtype), integers(k, 16, low=2, dtype=dtype)
        want = (a[:, :, None] * b[None]).sum(axis)
        yield Case(name, kernel, want, (a, b), {"K": k, "AXIS": axis}, hit=name != "float64")
