import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def block(out):
    tl.atomic_cas(out + tl.arange(0, 4), 1, -5)


@triton.jit
def scalar(out):
    tl.atomic_cas(out, 1, -5)


def cases():
    before, after = np.array([[1, 2, 1, 3], [-5, 2, -5, 3]])
    yield Case("block", block, after.astype(np.int32), initial=before.astype(np.int32))
    yield Case("wider", scalar, after[:2], initial=before[:2])
    narrow = {"want": after[:2].astype(np.int32), "initial": before[:2].astype(np.int32)}
    yield Case("fitting", scalar, hit=False, **narrow)
