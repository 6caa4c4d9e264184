"""Runs a function of lanes as an offset into a large array, and gives the addresses it makes."""

import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu

LANES, PROGRAMS = 8, 4
#: Untouched pages cost nothing. An offset that wraps stays in the allocation.
LARGE = np.zeros(3 * 2**31 + 2**20, np.int8)[2**31 :]
SMALL = np.zeros(1024, np.int8)


@triton.jit(do_not_specialize=["a", "b"])
def addresses(X, Other, Out, Data, a, b, OFFSET: tl.constexpr):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    address = X + OFFSET(i, a, b, Data)
    tl.store(Out + i, address.to(tl.int64) - X.to(tl.int64))


def offsets_of(function, a, b, data=(0,), table=LARGE, dtype=np.int32):
    out = np.zeros(LANES * PROGRAMS, np.int64)
    with triton_graft_cpu.active():
        addresses[(PROGRAMS,)](table, LARGE, out, np.array(data, dtype), a, b, function)
    return out.tolist()


def wrap(number):
    return (number + 2**31) % 2**32 - 2**31
