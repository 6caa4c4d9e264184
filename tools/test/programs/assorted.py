"""Launches that are awkward to record."""

import subprocess
import sys

import library
import numpy as np
import triton
import triton.language as tl

import triton_graft_cpu  # noqa: F401

SCALE = tl.constexpr(5)


@triton.jit
def step(x):
    return library.step(x, SCALE)


@triton.jit
def strided(x, pair, stride, ACTION: tl.constexpr, TYPE: tl.constexpr, N: tl.constexpr = 16):
    i = tl.arange(0, N)
    tl.store(pair[0] + i, (ACTION(tl.load(x + i * stride)) + pair[1]).to(TYPE))


@triton.autotune(
    [triton.Config({"B": b}, num_warps=w) for b, w in ((32, 1), (32, 2), (64, 2))], key=["n"]
)
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["B"] == 0})
@triton.jit
def tuned(x, y, n, B: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(y + i, tl.load(x + i, mask=i < n, other=0) * 2, mask=i < n)


data = np.arange(96, dtype=np.int32)
if sys.argv[1:]:
    tuned[lambda meta: (triton.cdiv(96, meta["B"]),)](data, np.zeros_like(data), 96)
else:
    for _ in range(50):
        strided[(1,)](data[1::2], (data[64:], 7), 2, step, tl.int32)
    subprocess.run([sys.executable, __file__, "child"], check=True)
