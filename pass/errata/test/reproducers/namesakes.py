import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def step(x):
    return x + 1


increment = step


@triton.jit
def step(x):  # noqa: F811
    return x * 10


@triton.jit
def redefined(out):
    tl.store(out, step(increment(tl.load(out))))


@triton.jit
def apply(x, FUNCTION: tl.constexpr):
    return FUNCTION(x)


@triton.jit
def passed(out, FIRST: tl.constexpr, SECOND: tl.constexpr):
    tl.store(out, apply(apply(tl.load(out), FIRST), SECOND))


def cases():
    two = np.array([2], np.int32)
    yield Case("redefined", redefined, two + 28, initial=two)
    yield Case("passed", passed, two + 28, (), {"FIRST": increment, "SECOND": step}, initial=two)
    yield Case(
        "same", passed, two * 100, (), {"FIRST": step, "SECOND": step}, initial=two, hit=False
    )
