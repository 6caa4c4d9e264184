"""Takes the launch options that extensions add through torch.compile.

Every PyTorch hands a `Config`'s `kwargs` on to the kernel's compilation, so the options go there.
"""

import contextlib
import copy
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import triton
from triton.runtime.autotuner import Autotuner

from ..._import_hooks import when_imported
from ..._model import registry
from ..._model.snapshot import Snapshot, setting
from .. import launch_options
from ..permanent import wrap
from . import graphs

_CALLS = "torch._higher_order_ops.triton_kernel_wrap"
_WRAPPER = "torch._inductor.codegen.wrapper"
_TUNING_CACHE = "torch._inductor.runtime.autotune_cache"


def _among(settings: Mapping[str, Any], snapshot: Snapshot | None = None) -> dict[str, Any]:
    known = (snapshot or graphs.current().request.snapshot).launch_options
    return {name: value for name, value in settings.items() if name in known}


def _with_settings(config: Any, settings: dict[str, Any]) -> Any:
    config = copy.copy(config)
    config.kwargs = settings
    return config


@contextlib.contextmanager
def taken_from(config: Any, snapshot: Snapshot, parameters: Sequence[str]) -> Iterator[Any]:
    """Gives a config without them, which Inductor would take for constants, and implies them."""
    options = _among(config.kwargs, snapshot)
    rest = {k: v for k, v in config.kwargs.items() if k not in options or k in parameters}
    with setting(launch_options.implied, options):
        yield _with_settings(config, rest) if options else config


def _constant(variable: Any, value: Any) -> Any:
    """Python's value for one that Dynamo or `wrap_triton` is tracing."""
    value = variable.specialize_symbolic(value)
    if hasattr(value, "as_python_constant"):
        if value.python_type() not in (tuple, list):
            return value.as_python_constant()
        value = tuple(value.items)
    if isinstance(value, tuple | list):
        return tuple(_constant(variable, item) for item in value)
    return value


def _tuned_with(kernel: Any, options: dict[str, Any]) -> Any:
    if not isinstance(kernel, Autotuner):
        return triton.autotune([triton.Config(options)], key=[])(kernel)
    if twice := [name for name in options if any(name in it.kwargs for it in kernel.configs)]:
        raise ValueError(f"{', '.join(twice)} is given both to the launch and to a Config")
    kernel = copy.copy(kernel)
    kernel.configs = [_with_settings(it, {**it.kwargs, **options}) for it in kernel.configs]
    kernel.cache = {}
    return kernel


def _patch_calls() -> None:
    module = sys.modules[_CALLS]

    @wrap(module.TritonHOPifier, "call_triton_kernel")
    def call(stock: Any, tracer: Any, variable: Any, args: Any, kwargs: Any, tx: Any) -> Any:
        # Not the graph's snapshot, since the function may yet import an extension.
        snapshot = registry.current()
        given, options = _among(kwargs, snapshot), {}
        for name, value in given.items():
            value = snapshot.launch_options[name].normalized(_constant(variable, value))
            if value is not None or name in variable.kernel.arg_names:
                options[name] = value
        if options:
            variable, grid = copy.copy(variable), variable.grid
            tracer.init_variable(variable, _tuned_with(variable.kernel, options), None, grid)
        rest = {name: value for name, value in kwargs.items() if name not in given}
        return stock(tracer, variable, args, rest, tx)

    # It runs the front end, to see what the kernel writes.
    @wrap(module, "generate_ttir")
    def generate(stock: Any, kernel: Any, kwargs: Any, *args: Any, **more: Any) -> Any:
        first = kernel.configs[0].kwargs if getattr(kernel, "configs", None) else {}
        with setting(launch_options.implied, _among({**kwargs, **first})):
            return stock(kernel, kwargs, *args, **more)


def _patch_wrapper() -> None:
    # Launches in one graph share a kernel if their arguments agree, whatever their configs.
    @wrap(sys.modules[_WRAPPER].PythonWrapperCodegen, "define_user_defined_triton_kernel")
    def define(stock: Any, self: Any, kernel: Any, configs: Any, kwargs: Any, *args: Any) -> Any:
        if any(options := [_among(config.kwargs) for config in configs]):
            kwargs = {**kwargs, "launch options": repr(options)}
        return stock(self, kernel, configs, kwargs, *args)


def _patch_tuning_cache() -> None:
    # The best config comes from JSON, where tuples are lists, and matches any that lacks a key.
    @wrap(sys.modules[_TUNING_CACHE], "_load_cached_autotuning")
    def load(stock: Any, best: Any, digest: Any, configs: Any, *args: Any) -> Any:
        snapshot = graphs.current().request.snapshot
        if not best or not any(_among(config.kwargs, snapshot) for config in configs):
            return stock(best, digest, configs, *args)
        wanted = {
            name: snapshot.launch_options[name].normalized(value)
            for name, value in _among(best, snapshot).items()
        }
        rest = {name: value for name, value in best.items() if name not in wanted}
        plain = [
            _with_settings(it, {k: v for k, v in it.kwargs.items() if k not in wanted})
            for it in configs
            if _among(it.kwargs, snapshot) == wanted
        ]
        found = stock(rest, digest, plain, *args)
        return found and _with_settings(found, {**found.kwargs, **wanted})


def install() -> None:
    when_imported(_CALLS, _patch_calls)
    when_imported(_WRAPPER, _patch_wrapper)
    when_imported(_TUNING_CACHE, _patch_tuning_cache)
