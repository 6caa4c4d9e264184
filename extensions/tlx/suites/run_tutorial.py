"""Runs one tutorial for tutorials.py, as `FILE gpu|cpu|compile all|some SECONDS`.

It prints a line of JSON as each step begins, and another when a configuration has an outcome.
"""

import faulthandler
import importlib.util
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

REPORT = os.fdopen(os.dup(1), "w")
#: Of the largest element. Rounding to fp16 gives 5e-4, and one tile left out of a sum 1e-1.
TOLERANCE = 4e-3
H100_SHARED_BYTES = 232448


def tell(step: str, **outcome: Any) -> None:
    print(json.dumps({"step": step, **outcome}), file=REPORT, flush=True)


def begin(step: str, seconds: int) -> None:
    tell(step)
    # The default action ends the process even if it is stuck in a kernel.
    signal.alarm(seconds)


def stand_in_for_gpu(mode: str) -> None:
    """The tutorials ask for the number of multiprocessors; with few, each gets several tiles."""
    import torch
    import triton
    from triton.backends.compiler import GPUTarget

    card = SimpleNamespace(multi_processor_count=2 if mode == "cpu" else 132)
    torch.cuda.get_device_properties = lambda device=None: card
    torch.cuda.get_device_capability = lambda device=None: (9, 0)
    if mode == "cpu":
        import triton_graft_cpu  # noqa: F401
    else:
        driver = SimpleNamespace(
            get_active_torch_device=lambda: torch.device("cpu"),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
            get_benchmarker=lambda: None,
        )
        triton.runtime.driver.set_active(driver)


def load(path: Path) -> ModuleType:
    import triton.language.extra

    import triton_graft_tlx

    sys.modules["triton.language.extra.tlx"] = triton.language.extra.tlx = triton_graft_tlx
    if not importlib.util.find_spec("pytest"):  # Some import it, to mark tests of their own.
        sys.modules["pytest"] = mock.MagicMock()
    spec = importlib.util.spec_from_file_location(path.stem.replace("-", "_"), path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def matmul_sizes(mode: str) -> tuple[int, int, int]:
    return (4096, 3072, 1024) if mode == "gpu" else (1024, 512, 448)


def problem_of(module: ModuleType, mode: str) -> tuple[Callable, Callable, list[tuple[int, ...]]]:
    """The tutorial's function, PyTorch's, and the shapes of their arguments."""
    import torch

    if hasattr(module, "attention"):
        scale = 0.2
        return (
            lambda q, k, v: module.attention(q, k, v, scale),
            lambda q, k, v: torch.softmax(q @ k.mT * scale, -1) @ v,
            [(2, 16, 1024, 128) if mode == "gpu" else (1, 2, 512, 128)] * 3,
        )
    name = next((it for it in ("matmul", "matmul_tlx_ws_persistent") if hasattr(module, it)), None)
    if not name:
        raise LookupError("it has no function `attention`, `matmul` or `matmul_tlx_ws_persistent`")
    m, n, k = matmul_sizes(mode)
    return getattr(module, name), torch.matmul, [(m, k), (k, n)]


def error_of(function: Callable, reference: Callable, arguments: list[Any]) -> float:
    """Relative to the largest element; infinite if the result holds a NaN."""
    expected = reference(*(each.float() for each in arguments))
    difference = (function(*arguments).float() - expected).abs().nan_to_num(float("inf"))
    return float(difference.max() / expected.abs().max())


def compile_only(kernel: Any) -> None:
    import triton

    stock = kernel.run

    def run(*args: Any, **kwargs: Any) -> Any:
        compiled = stock(*args, **{**kwargs, "warmup": True})
        assert compiled.asm["cubin"]
        if compiled.metadata.shared > H100_SHARED_BYTES:
            raise triton.OutOfResources(
                compiled.metadata.shared, H100_SHARED_BYTES, "shared memory"
            )
        return compiled

    kernel.run = run


def attempt(module: ModuleType, mode: str) -> dict[str, Any]:
    import torch
    import triton

    function, reference, shapes = problem_of(module, mode)
    device = "cuda" if mode == "gpu" else "cpu"
    errors = []
    try:
        for is_checked in (False, True) if mode == "cpu" else (False,):
            # New numbers each time, or a fresh output might already hold the answer.
            arguments = [torch.randn(shape, device=device).half() for shape in shapes]
            if mode == "compile":
                function(*arguments)
                return {"outcome": "passed"}
            os.environ["GRAFT_CPU_CHECK"] = str(int(is_checked))
            errors.append(error_of(function, reference, arguments))
    except triton.OutOfResources as error:
        return {"outcome": "too large", "detail": str(error)}
    except Exception:
        return {"outcome": "failed", "detail": traceback.format_exc(limit=0, chain=True)[-3000:]}
    if max(errors) > TOLERANCE:
        return {"outcome": "failed", "detail": f"wrong by {max(errors):.1e} of the largest element"}
    return {"outcome": "passed", "error": max(errors)}


def settings_of(config: Any) -> set[tuple[str, Any]]:
    return set(config.all_kwargs().items())


def choices(configs: list[Any], covered: set[tuple[str, Any]], wants_all: bool) -> Iterator[Any]:
    """Next comes the one with the most values that are not yet `covered`."""
    left = list(configs)
    while left:
        config = max(left, key=lambda each: len(settings_of(each) - covered))
        if settings_of(config) <= covered and not wants_all:
            return
        left.remove(config)
        yield config


def main(path: str, mode: str, extent: str, seconds: str) -> None:
    os.dup2(2, 1)
    faulthandler.enable()
    begin("importing", int(seconds))
    import torch
    from triton.runtime.autotuner import Autotuner

    if mode != "gpu":
        stand_in_for_gpu(mode)
    elif not torch.cuda.is_available():
        sys.exit("there is no GPU; try --cpu or --compile")
    torch.manual_seed(0)
    module = load(Path(path))
    (tuner,) = (each for each in vars(module).values() if isinstance(each, Autotuner))
    if mode == "compile":
        compile_only(tuner.fn)
    configs, covered = tuner.configs, set()
    if tuner.early_config_prune:  # What it drops for these sizes need not be right for them.
        configs = tuner.early_config_prune(configs, dict(zip("MNK", matmul_sizes(mode))))
    shared = set.intersection(*map(settings_of, configs)) if len(configs) > 1 else set()
    for config in choices(configs, covered, extent == "all"):
        step = " ".join(f"{name}={value}" for name, value in sorted(settings_of(config) - shared))
        begin(step, int(seconds))
        tuner.configs = [config]
        outcome = attempt(module, mode)
        tell(step, **outcome)
        if outcome["outcome"] != "too large":
            covered |= settings_of(config)


if __name__ == "__main__":
    main(*sys.argv[1:])
