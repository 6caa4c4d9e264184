"""A program that launches a plain and an autotuned kernel, and prints the block that it chose."""

import os
import sys

import numpy as np
from kernels import blocks, increment, over, troubled, tuned

import triton_graft_cpu
import triton_graft_tune  # noqa: F401


def compile_and_note(compiler, ir, metadata, options):
    with open(os.environ["LOG"], "a") as log:
        print(metadata["name"], metadata["hash"], os.getpid(), file=log)
    return stock(compiler, ir, metadata, options)


stock, triton_graft_cpu.CpuCompiler.compile = triton_graft_cpu.CpuCompiler.compile, compile_and_note
n = int(sys.argv[1]) if sys.argv[1:] else 100
x, kernel = np.zeros(n, np.int32), tuned(troubled, blocks(16, 32, 64))
increment[over(n)](x, n, BLOCK=128)
kernel[over(n)](x, n)
assert (x == 2).all()
print(kernel.best_config.kwargs["BLOCK"])
