"""Changes how Inductor's autotuner compiles and launches a kernel for the CPU."""

from typing import Any

import triton
from torch._inductor.runtime import triton_heuristics as heuristics

from ...._patch import Patch
from . import back_end


def _is_stored(tuner: Any) -> bool:
    """Whether the binary goes into generated C++."""
    return tuner.device_props.type == "cpu" and bool(tuner.inductor_meta.get("store_cubin"))


def _choose_processor(stock: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    meta = stock(tuner, *args, **kwargs)
    if _is_stored(tuner) and (processor := tuner.inductor_meta.get("graft_processor")):
        meta["cc"] = processor
    return meta


def _choose_options(stock: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
    options = stock(tuner, *args, **kwargs)
    return {**options, **back_end.target.stored_options()} if _is_stored(tuner) else options


def _save(stock: Any, tuner: Any, *args: Any, **kwargs: Any) -> None:
    if not _is_stored(tuner):
        stock(tuner, *args, **kwargs)


def _choose_configs(stock: Any, size_hints: Any, configs: Any, *args: Any, **kwargs: Any) -> Any:
    meta = kwargs.get("inductor_meta") or {}
    if blocks := meta.get("graft_blocks"):
        searches = meta.get("max_autotune") or meta.get("max_autotune_pointwise")
        configs = [triton.Config(dict(blocks), num_stages=1), *(configs if searches else ())]
    return stock(size_hints, configs, *args, **kwargs)


def install(patch: Patch) -> None:
    patch.wrap(heuristics, "cached_autotune", _choose_configs)
    autotuner = heuristics.CachingAutotuner
    patch.wrap(autotuner, "_create_compile_meta", _choose_processor)
    patch.wrap(autotuner, "_create_compile_options", _choose_options)
    for name in ("save_gpu_kernel", "save_cpu_kernel"):
        if hasattr(autotuner, name):
            patch.wrap(autotuner, name, _save)
