import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def in_a_loop(out, stride):
    for _ in range(3):
        stride *= 2
    tl.store(out, stride)


@triton.jit
def in_a_branch(out, n):
    if tl.load(out) == 0:
        n += 7
    tl.store(out, n)


@triton.jit
def widen(n):
    return n.to(tl.int64) * 8


@triton.jit
def converted(out, n):
    tl.store(out, widen(n))


@triton.jit
def worked_out(out, n):
    twice = 2 * n
    tl.store(out, (n + 5).to(tl.int64) + twice.to(tl.int8))


def cases():
    for kernel in in_a_loop, in_a_branch, converted, worked_out:
        yield Case(kernel.__name__.replace("_", "-"), kernel, np.array([8], np.int32), (1,))
