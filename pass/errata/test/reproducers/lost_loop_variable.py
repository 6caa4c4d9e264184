import numpy as np
import triton
import triton.language as tl
from cases import Case
from triton.compiler.code_generator import CodeGenerator


@triton.jit
def fibonacci(out, n):
    cur = tl.load(out)
    prev = cur
    for _ in range(n):
        total = prev + cur
        prev = cur
        cur = total
    tl.store(out, cur)


@triton.jit
def delay_line(out, n):
    now = tl.load(out + tl.arange(0, 4))
    one_ago = now
    two_ago = now
    while n > 0:
        two_ago = one_ago
        one_ago = now
        now += 10
        n -= 1
    tl.store(out + tl.arange(0, 4), two_ago)


@triton.jit
def last_even(out, n):
    at = out
    kept = at
    for trip in range(n):
        if trip % 2 == 0:
            kept = at
        at += 1
    tl.store(kept, 7)


@triton.jit
def nested(out, n):
    cur = tl.load(out)
    prev = cur
    for _ in range(2):
        for _inner in range(n):
            prev, cur = cur, prev + cur
    tl.store(out, cur)


@triton.jit
def in_a_tuple(out, n):
    count = tl.load(out)
    pair = (count, n)
    for _ in range(n):
        pair = (count, n)
        count += 1
    tl.store(out, pair[0])


@triton.jit
def never_assigned(out, n, AGAIN: tl.constexpr):
    cur = tl.load(out)
    first = cur
    for _ in range(n):
        if AGAIN:
            first = cur
        cur += first
    tl.store(out, cur)


@triton.jit
def set_in_the_condition(out, n):
    total = 0
    for _ in range(2):
        left = n
        while (left := left - 1) > 0:
            total += left
        total += 100 * left
    last = total
    while tl.condition((last := total) < 25, disable_licm=True):
        total += 3
    tl.store(out, last)


def cases():
    one, lanes = np.ones(1, np.int32), np.arange(4, dtype=np.int32)
    yield Case("fibonacci", fibonacci, 144 * one, (10,), initial=one)
    yield Case("delay-line", delay_line, lanes + 30, (5,), initial=lanes)
    yield Case("in-a-branch", last_even, np.array([0, 0, 0, 0, 7, 0], np.int32), (6,))
    yield Case("nested", nested, 144 * one, (5,), initial=one)
    yield Case("in-a-tuple", in_a_tuple, 5 * one, (5,), initial=one)
    if hasattr(CodeGenerator, "visit_NamedExpr"):
        yield Case("in-the-condition", set_in_the_condition, 26 * one, (5,))
    yield Case("lookalike", never_assigned, 6 * one, (5,), {"AGAIN": False}, hit=False, initial=one)
