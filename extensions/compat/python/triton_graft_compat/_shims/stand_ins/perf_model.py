"""What libraries took from `triton.ops` to tune matmul kernels of their own.

Such a kernel has the parameters A, B, C, M, N, K, BLOCK_M, BLOCK_N, BLOCK_K and SPLIT_K.
"""

import itertools
from collections.abc import Callable
from typing import Any

import triton

__all__ = ["early_config_prune", "estimate_matmul_time", "get_configs_io_bound", "init_to_zero"]

# Round figures for one multiprocessor. Only the order of the estimates matters.
_PRODUCTS_PER_MS_AND_WARP = 3e8
_BYTES_PER_MS = 4e7
_LATENCY_MS = 4e-4


def _device_property(name: str) -> int:
    driver = triton.runtime.driver.active
    return int(driver.utils.get_device_properties(driver.get_current_device())[name])


def init_to_zero(name: str) -> Callable[[dict[str, Any]], Any]:
    return lambda arguments: arguments[name].zero_()


def get_configs_io_bound() -> list[Any]:
    """Flat blocks, for products with few rows. Those that split K add into a zeroed C."""
    return [
        triton.Config(
            {"BLOCK_M": rows, "BLOCK_N": columns, "BLOCK_K": depth, "SPLIT_K": parts},
            num_warps=4 if columns > 64 else 2,
            num_stages=stages,
            pre_hook=init_to_zero("C") if parts > 1 else None,
        )
        for parts, rows, columns, depth, stages in itertools.product(
            (1, 4, 16), (16, 32), (32, 64, 128, 256), (32, 64), (2, 4)
        )
    ]


def early_config_prune(configs: list[Any], named_args: dict[str, Any], **kwargs: Any) -> list[Any]:
    """Drops what does not fit in shared memory, and splits of K unless A is fp16 or fp32.

    Results depend on the second rule: int8 kernels list splits that they would compute wrongly.
    """
    a = {**kwargs, **named_args}["A"]
    if str(a.dtype).rpartition(".")[2] not in ("float16", "float32"):
        configs = [it for it in configs if it.kwargs.get("SPLIT_K", 1) == 1]
    room = _device_property("max_shared_mem") // _element_size(a)

    def fits(config: Any) -> bool:
        block = config.kwargs
        staged = (block["BLOCK_M"] + block["BLOCK_N"]) * block["BLOCK_K"] * config.num_stages
        return bool(staged <= room)

    return [it for it in configs if fits(it)] or configs


def _element_size(tensor: Any) -> int:
    return int(tensor.element_size() if hasattr(tensor, "element_size") else tensor.dtype.itemsize)


def estimate_matmul_time(
    num_warps: int,
    num_stages: int,
    A: Any,
    B: Any,
    C: Any,
    M: int,
    N: int,
    K: int,
    BLOCK_M: int,
    BLOCK_N: int,
    BLOCK_K: int,
    SPLIT_K: int = 1,
    debug: bool = False,
    **kwargs: Any,
) -> float:
    """Milliseconds, as the waves of programs times the steps of each. It serves to rank."""
    programs = triton.cdiv(M, BLOCK_M) * triton.cdiv(N, BLOCK_N) * SPLIT_K
    waves = triton.cdiv(programs, _device_property("multiprocessor_count"))
    multiplying = BLOCK_M * BLOCK_N * BLOCK_K / (_PRODUCTS_PER_MS_AND_WARP * min(num_warps, 4))
    loading = (BLOCK_M + BLOCK_N) * BLOCK_K * _element_size(A) / _BYTES_PER_MS
    step = max(multiplying, loading) + _LATENCY_MS / max(num_stages, 1)
    # An atomic addition reads too.
    storing = BLOCK_M * BLOCK_N * _element_size(C) * min(SPLIT_K, 2) / _BYTES_PER_MS
    return float(waves * (triton.cdiv(K, BLOCK_K * SPLIT_K) * step + storing))
