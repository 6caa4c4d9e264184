import collections

import numpy as np
import triton
import triton.language as tl
from cases import RELEASE, Case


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


@triton.jit
def lengths(first, second):
    return 10 * len(first) + len(second)


@triton.jit
def regrouped(out):
    x = tl.load(out)
    tl.store(out, lengths((x, x), (x,)) - lengths((x,), (x, x)))


@triton.jit
def is_none(VALUE: tl.constexpr = None):
    return 1 if VALUE is None else 0


@triton.jit
def alike_in_print(out, SECOND: tl.constexpr):
    tl.store(out, is_none() + is_none(VALUE=SECOND))


RowFirst = collections.namedtuple("RowFirst", "row column")
ColumnFirst = collections.namedtuple("ColumnFirst", "column row")


@triton.jit
def row_of(place):
    return place.row


@triton.jit
def rows(out, first, second):
    tl.store(out, row_of(first) * 10 + row_of(second))


def cases():
    two = np.array([2], np.int32)
    yield Case("redefined", redefined, two + 28, initial=two)
    yield Case("passed", passed, two + 28, (), {"FIRST": increment, "SECOND": step}, initial=two)
    yield Case(
        "same", passed, two * 100, (), {"FIRST": step, "SECOND": step}, initial=two, hit=False
    )
    if RELEASE < (3, 7):
        yield Case("regrouped", regrouped, two + 7)
    yield Case("default", alike_in_print, two, (), {"SECOND": None}, hit=False)
