"""Drops autotuning configurations that do much more work than others, without compiling them."""

import contextvars
import math
from collections.abc import Callable
from typing import Any

import triton

import triton_graft

from ._model import count, extension, flatten, model_of

#: What a requested byte and a FLOP outside a dot cost, in FLOPs of a dot. Only the order of the
#: configurations matters, so these are round figures for a recent GPU and a CPU.
_GPU_COSTS, _CPU_COSTS = (150, 16), (4, 2)

_only_counting = contextvars.ContextVar("only_counting", default=False)


class _Counted(triton_graft.CompileError):
    """Ends a compilation as soon as the model is known."""

    model: dict[str, Any]
    source: Any


@extension.hook("source")
def _stop_if_only_counting(compilation: triton_graft.Compilation) -> None:
    if _only_counting.get():
        stop = _Counted("counted")
        stop.model, stop.source = compilation.data["model"], compilation.source
        raise stop


def _cost(function: Any, arguments: dict[str, Any], grid: Any) -> float | None:
    """None if there is no telling."""
    while not isinstance(function, triton.JITFunction):
        for name, heuristic in getattr(function, "values", {}).items():
            arguments[name] = heuristic(arguments)
        function = function.fn
    token = _only_counting.set(True)
    try:
        kernel = function.warmup(grid=grid, **arguments)
        model, source = model_of(kernel), kernel.src
    except _Counted as stop:
        model, source = stop.model, stop.source
    except triton.CompilationError:
        return None
    finally:
        _only_counting.reset(token)
    arguments = {each.name: each.default for each in function.params} | arguments
    grid = (*(grid(arguments) if callable(grid) else grid), 1, 1)[:3]
    counts = count(model, flatten(source, arguments), grid)
    if counts.bound == "lower":
        return None
    driver = triton.runtime.driver.active
    byte, flop = _CPU_COSTS if getattr(driver, "name", None) == "cpu" else _GPU_COSTS
    loaded, stored, dot_flops, flops = counts.totals.values()
    units = driver.utils.get_device_properties(driver.get_current_device())["multiprocessor_count"]
    programs = max(math.prod(grid), 1)
    idleness = math.ceil(programs / units) * units / programs
    return float((byte * (loaded + stored) + dot_flops + flop * flops) * idleness)


def prune(keep: float = 0.3) -> Callable[[Any], Any]:
    """Goes above `@triton.autotune`, and times only this share of the configurations.

    Those that tie with the last one kept, or that cannot be counted, are kept too.
    """
    if not isinstance(keep, int | float) or not 0 < keep <= 1:
        raise triton_graft.GraftError("write @prune(keep=SHARE), with a share above 0 and up to 1")

    def decorate(tuner: Any) -> Any:
        if not isinstance(tuner, triton.runtime.Autotuner):
            raise triton_graft.GraftError("@prune() goes directly above @triton.autotune")
        earlier = tuner.early_config_prune

        def choose(configs: list[Any], named: dict[str, Any], **kwargs: Any) -> list[Any]:
            configs = list(earlier(configs, named, **kwargs) if earlier else configs)
            if not extension.enabled:
                return configs
            grid = kwargs.pop("grid")
            kwargs.pop("warmup", None)
            # Warps and stages do not change the counts.
            alike = {repr(config.kwargs): config for config in configs}
            by_constants = {
                key: _cost(tuner.fn, {**named, **kwargs, **config.all_kwargs()}, grid)
                for key, config in alike.items()
            }
            costs = [by_constants[repr(config.kwargs)] for config in configs]
            known = sorted(cost for cost in costs if cost is not None) or [0]
            limit = known[math.ceil(keep * len(known)) - 1]
            return [each for each, cost in zip(configs, costs) if cost is None or cost <= limit]

        tuner.early_config_prune = choose
        return tuner

    return decorate
