"""What every launch reads besides its own arguments: the driver, knobs, hooks and extensions."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import triton
from triton.compiler import CompiledKernel
from triton.runtime import autotuner

from ..._model import job as jobs
from ..._model import snapshot as snapshots
from .. import kernel_caches, launch_sites
from ..backend.driver import CHOICES_OWNER, Driver, owner_of_choices
from ..drivers import made_driver
from ..posing import real_target
from ..torch.native import native_getters
from . import guards, methods
from .guards import Guard, Test
from .methods import Layer

_HOOKS = "launch_enter_hook", "launch_exit_hook"
_INSPECTION = "add_stages_inspection_hook"
_ALL_KWARGS = triton.Config.all_kwargs


@dataclasses.dataclass
class Setting:
    """It stands for as long as its guards hold."""

    guards: list[Guard]
    #: The layer of each `run` method that does only what Triton's does.
    runs: dict[Any, Layer]
    #: Triton's own `Config.all_kwargs`, and the attributes that it adds to `kwargs` unless None.
    all_kwargs: Any
    config_options: tuple[str, ...]
    #: Why every launch must take Triton's path.
    obstacle: str | None = None
    #: `device()` and `stream(device)`, or the numbers that they would always give.
    device: Callable[[], int] | int = 0
    stream: Callable[[int], int] | int = 0
    #: The addresses of PyTorch's `GetDevice` and `aoti_torch_get_current_cuda_stream`, where they
    #: give the same. Otherwise 0.
    native_device: int = 0
    native_stream: int = 0
    #: The member of a function that holds its `device_caches`, once it has any.
    caches_name: str = ""
    #: Whether a kernel's key has each power of two that divides an argument, and `size_class`.
    asks_divisibility: bool = False
    asks_size: bool = False
    #: Unless this member of an autotuner has this value, its choices are another device's.
    choices_owner: tuple[str, int | None] | None = None
    #: Those of the guards that `choices_owner` relies on.
    driver_guards: list[Guard] = dataclasses.field(default_factory=list)


def _config_options() -> tuple[str, ...]:
    probe = triton.Config({})
    vars(probe).update((name, 1) for name in list(vars(probe)) if name != "kwargs")
    return tuple(map(sys.intern, _ALL_KWARGS(probe)))


def _hooks() -> tuple[list[Guard], list[Any]]:
    if not hasattr(triton, "knobs"):
        found = [guards.attribute(CompiledKernel, name) for name in _HOOKS]
        return [*found, guards.variable("TRITON_DEBUG")], [each.expected for each in found]
    found = list(guards.knobs("runtime", "debug"))
    if hasattr(triton.knobs.compilation, "instrumentation_mode"):
        found += guards.knobs("compilation", "fpsan_homomorphic_casts")
    hooks: list[Any] = [
        getattr(triton.knobs.runtime, name, None) for name in (*_HOOKS, _INSPECTION)
    ]
    chain = getattr(triton.knobs, "HookChain", None)
    for each in [each for each in hooks if type(each) is chain]:
        found += [guards.member(each, "calls"), guards.size(each.calls)]
        hooks[hooks.index(each)] = each.calls or None
    return found, hooks


def _getter(driver: Any, name: str, found: Setting) -> Any:
    function = getattr(driver, name)
    found.guards.append(guards.member(driver, name))
    if name not in vars(driver):
        found.guards.append(guards.attribute(type(driver), name))
    if getattr(function, "__func__", None) is vars(Driver)[name]:
        return function()
    return function


def _describe_driver(found: Setting) -> None:
    choice = triton.runtime.driver
    found.driver_guards = [
        guards.member(choice, "_active" if "_active" in vars(choice) else "active")
    ]
    found.guards += found.driver_guards
    driver = made_driver()
    backend = real_target(driver.get_current_target()).backend
    found.device = _getter(driver, "get_current_device", found)
    found.stream = _getter(driver, "get_current_stream", found)
    found.native_device, found.native_stream = native_getters(found.device, found.stream)
    if jobs.backends:
        found.choices_owner = CHOICES_OWNER, owner_of_choices()
    if backend in jobs.backends:
        variant = jobs.backends[backend][1]
        found.guards.append(Guard(Test.RESULT, variant, None, variant()))
    elif backend == "hip":
        found.asks_size = True
        has_knobs = hasattr(triton, "knobs")
        found.guards += guards.knobs("amd", "use_buffer_ops") if has_knobs else ()
    elif backend != "cuda":
        found.obstacle = f"the {backend} back end is not known"


def setting() -> Setting:
    """The present one. If Triton has no driver, this raises what a launch would."""
    triton.runtime.driver.active.get_current_device()
    runs, relied_on = methods.plain_runs()
    is_stock = getattr(_ALL_KWARGS, "__globals__", None) is vars(autotuner)
    all_kwargs, options = (_ALL_KWARGS, _config_options()) if is_stock else (None, ())
    found = Setting(relied_on, runs, all_kwargs, options)
    found.guards += [guards.member(snapshots, "latest"), guards.member(launch_sites, "_callbacks")]
    found.caches_name = sys.intern(kernel_caches.name_for(snapshots.latest))
    found.asks_divisibility = "divisibility" in snapshots.latest.launch_facts
    found.asks_size = "large" in snapshots.latest.launch_facts
    _describe_driver(found)
    hook_guards, hooks = _hooks()
    found.guards += hook_guards
    # A tool may send launches elsewhere by replacing this. Before 3.5, each kernel has its own.
    run = vars(CompiledKernel).get("run")
    found.guards += [guards.member(CompiledKernel, "run")] if run else []
    if launch_sites.callbacks():
        found.obstacle = "a watch is open"
    elif any(each is not None for each in hooks):
        found.obstacle = "a hook is set in Triton's knobs"
    elif run and getattr(getattr(run, "fget", None), "__module__", "") != CompiledKernel.__module__:
        found.obstacle = "something has replaced CompiledKernel.run"
    return found
