"""Measures how much slower each kernel runs in checked mode, in processor time on one thread."""

import argparse
import os
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any
from unittest import mock

import run
import torch
import triton
import triton.language as tl
from case import CASES, Case, case

SIZE, BLOCK = 2**22, 1024

# Beside the kernels of run.py, these give the search for races the most to do.


@triton.jit
def scale_kernel(x, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    pointers = x + tl.program_id(0) * n + columns
    tl.store(pointers, -tl.load(pointers, columns < n), columns < n)


@triton.jit
def swap_pairs_kernel(x, BLOCK: tl.constexpr):
    pointers = x + (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * 2
    even, odd = tl.load(pointers), tl.load(pointers + 1)
    tl.store(pointers, odd)
    tl.store(pointers + 1, even)


@triton.jit
def scatter_kernel(x, places, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + tl.load(places + i), tl.load(x + i))


@triton.jit
def locked_sum_kernel(x, total, lock, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * BLOCK + columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + columns, tl.load(total + columns) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def scalar_loop_kernel(x, out, BLOCK: tl.constexpr):
    for i in range(tl.program_id(0) * BLOCK, (tl.program_id(0) + 1) * BLOCK):
        tl.store(out + i, tl.load(x + i) + 1)


def launching(kernel: Any, programs: int, *arguments: Any) -> Case:
    return Case(lambda: kernel[(programs,)](*arguments, BLOCK=BLOCK), lambda: None, ())


@case
def in_place(scale: float) -> Case:
    return launching(scale_kernel, SIZE // 781, torch.randn(SIZE), 781)


@case
def in_place_pairs(scale: float) -> Case:
    return launching(swap_pairs_kernel, SIZE // BLOCK // 2, torch.randn(SIZE))


@case
def scatter(scale: float) -> Case:
    x = torch.randn(SIZE)
    return launching(scatter_kernel, SIZE // BLOCK, x, torch.randperm(SIZE), x.clone())


@case
def locked_sum(scale: float) -> Case:
    total, lock = torch.zeros(BLOCK), torch.zeros(1, dtype=torch.int32)
    return launching(locked_sum_kernel, SIZE // BLOCK, torch.randn(SIZE), total, lock)


@case
def scalar_loop(scale: float) -> Case:
    return launching(scalar_loop_kernel, SIZE // BLOCK, torch.randn(SIZE), torch.empty(SIZE))


def best_time(call: Callable[[], Any], setting: str, repeats: int) -> float:
    times = []
    with mock.patch.dict(os.environ, GRAFT_CPU_CHECK=setting):
        for _ in range(repeats + 1):
            start = time.thread_time()
            call()
            times.append(time.thread_time() - start)
    return min(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=CASES, default=CASES, metavar="NAME")
    parser.add_argument("--checks", default="1", help="the value of GRAFT_CPU_CHECK")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    run.keep_freed_memory()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore", RuntimeWarning)
    ratios = []
    for name in options.kernels:
        call = run.bind(CASES[name](1))
        plain, checked = (best_time(call, each, options.repeats) for each in ("0", options.checks))
        ratios.append(checked / plain)
        print(f"{name:24} {1000 * plain:8.2f} ms {ratios[-1]:6.1f}x", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, at most {max(ratios):.1f}x")


if __name__ == "__main__":
    main()
