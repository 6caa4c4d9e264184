"""Kernels at fault themselves, with the finding noted on its line, and look-alikes that are not."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401


@triton.jit
def past_a_view(x):
    tl.store(x + tl.arange(0, 64), 1.0)  # out_of_bounds


@triton.jit
def fetch(x, i):
    return tl.load(x + i)  # out_of_bounds


@triton.jit
def into_a_gap(x, out):
    tl.store(out, fetch(x, 1))


@triton.jit
def last_writer(x):
    tl.store(x, tl.program_id(0))  # race


@triton.jit
def reads_its_neighbour(x):  # race
    at = x + tl.program_id(1)
    tl.store(at, tl.load(at + 1) * 1.5)


@triton.jit
def backwards(x, out, stride):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i * stride))


@triton.jit
def same_value(x):
    tl.store(x, 3.0)


@triton.jit
def locked(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total) + tl.program_id(0))
    tl.atomic_xchg(lock, 0)


@triton.jit
def lopsided_sum(x, total):
    tl.atomic_add(total, tl.load(x + tl.program_id(0)))


def numbers(count, kind=np.float32):
    return np.arange(count, dtype=kind)


past_a_view[(1,)](numbers(100)[:40])
into_a_gap[(1,)](numbers(8)[::2], numbers(1))
last_writer[(4,)](numbers(1, np.int32))
reads_its_neighbour[(1, 2)](numbers(3))
backwards[(1,)](numbers(8)[::-1], numbers(8), -1)
same_value[(4,)](numbers(1))
locked[(8,)](numbers(1, np.int32), numbers(1, np.int32))
lopsided_sum[(4096,)](np.float32([0.1] * 4095 + [3e6]), numbers(1))
