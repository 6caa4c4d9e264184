"""Times the evaluation of launches of a million programs. Nothing is launched, and no GPU used."""

import timeit

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from triton_graft_intensity._model import count, flatten, model_of


@triton.jit
def elementwise(X, n):
    at = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(X + at, tl.load(X + at, at < n) + 1, at < n)


@triton.jit
def triangular(X, n):
    for start in range(0, tl.program_id(0) + 1, 128):
        at = start + tl.arange(0, 128)
        tl.store(X + at, 1.0, at <= tl.program_id(0))


@triton.jit
def grouped_tiles(X, n):
    side = tl.cdiv(n, 16)
    group, within = tl.program_id(0) // (8 * side), tl.program_id(0) % (8 * side)
    height = tl.minimum(side - group * 8, 8)
    rows = (group * 8 + within % height) * 16 + tl.arange(0, 16)[:, None]
    columns = within // height * 16 + tl.arange(0, 16)[None, :]
    tl.store(X + rows * n + columns, 1.0, (rows < n) & (columns < n))


def report(function, n):
    kernel = triton.compile(
        ASTSource(function, {"X": "*fp32", "n": "i32"}), GPUTarget("cuda", 90, 32)
    )
    inputs = model_of(kernel), flatten(kernel.src, {"n": n}), (10**6, 1, 1)
    seconds = min(timeit.repeat(lambda: count(*inputs), number=1, repeat=7))
    counts = count(*inputs)
    print(f"{kernel.name:14} {seconds * 1e3:5.1f} ms  {counts.totals}  bound: {counts.bound}")


if __name__ == "__main__":
    report(elementwise, 128 * 10**6 - 5)
    report(triangular, 0)
    report(grouped_tiles, 15995)
