"""Measures the most that this machine can move and compute."""

import functools
import time
from collections.abc import Callable

import numpy as np
import triton
import triton.language as tl

_COPIED_BYTES = 1 << 28
_BLOCK = 8192


@triton.jit
def _copy(source, target, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at))


def _seconds(function: Callable[[], object], on_gpu: bool) -> float:
    if on_gpu:
        return float(triton.testing.do_bench(function, rep=30, return_mode="min")) / 1000
    times = []
    for _ in range(5):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


@functools.cache
def bandwidth(on_gpu: bool) -> float:
    """Bytes read and written per second, in a copy."""
    if on_gpu:
        import torch

        source, target = torch.ones(2, _COPIED_BYTES // 4, device="cuda")
        return 2 * _COPIED_BYTES / _seconds(lambda: target.copy_(source), on_gpu)
    import triton_graft_cpu

    arrays = np.ones((2, _COPIED_BYTES // 4), np.float32)
    launch = _copy[(arrays.shape[1] // _BLOCK,)]
    with triton_graft_cpu.active():
        return 2 * _COPIED_BYTES / _seconds(lambda: launch(*arrays, _BLOCK), on_gpu)


@functools.cache
def flop_rate(on_gpu: bool, dot_bits: int | None) -> float:
    """Of a library's matrix product: with operands of `dot_bits`, or else on the vector units."""
    if not on_gpu:
        square = np.ones((1024, 1024), np.float64 if dot_bits == 64 else np.float32)
        return 2 * 1024**3 / _seconds(lambda: square @ square, on_gpu)
    import torch

    kind = {8: torch.int8, 16: torch.float16, 64: torch.float64}.get(dot_bits or 32, torch.float32)
    matrix = torch.ones(4096, 4096, device="cuda", dtype=kind)
    multiply = torch._int_mm if dot_bits == 8 else torch.mm
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if dot_bits else "highest")
    try:
        return 2 * 4096**3 / _seconds(lambda: multiply(matrix, matrix.T), on_gpu)
    finally:
        torch.set_float32_matmul_precision(precision)
