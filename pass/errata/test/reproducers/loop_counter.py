import numpy as np
import triton
import triton.language as tl
from cases import Case


@triton.jit
def after(out, n):
    start = -1
    for start in range(0, n, 4):
        tl.store(out + 1, start)
    tl.store(out, start)


@triton.jit
def unset_before(out, n):
    for i in tl.range(n.to(tl.int64), 2, -3):
        tl.store(out + 1, i)
    tl.store(out, i)


@triton.jit
def next_trip(out, n):
    total = 0
    j = 100
    for _ in range(3):
        total += j
        if n > 0:
            for j in range(n):
                tl.store(out + 1, j)
    tl.store(out, total)


@triton.jit
def same_name(out, n):
    total = 0
    for i in range(2):
        for i in range(n):  # noqa: B020
            tl.store(out + 1, i)
        total += i
    tl.store(out, total)


@triton.jit
def doubled(out, n):
    total = 0
    for i in range(n):
        total += i
        i *= 2
        total += i
    tl.store(out, total)


@triton.jit
def reused(out, n):
    for i in range(n):
        tl.store(out, i)
    for i in range(n):
        tl.store(out + 1, i)
    i = 3
    tl.store(out, i)


def cases():
    def case(name, kernel, n, *want, **more):
        return Case(name, kernel, np.array(want, np.int32), (n,), **more)

    yield case("after", after, 10, 8, 8)
    yield case("no-trips", after, 0, -1, 0)
    yield case("unset-before", unset_before, 10, 4, 4)
    yield case("next-trip", next_trip, 5, 108, 4)
    yield case("same-name", same_name, 5, 8, 4)
    yield case("assigned", doubled, 5, 30, 0)
    yield case("reused", reused, 5, 3, 4, hit=False)
