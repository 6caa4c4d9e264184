"""Changes to Triton's runtime that back ends need. They leave a GPU's kernels as they were."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from triton.compiler import CompiledKernel
from triton.runtime import autotuner, jit

from ..permanent import wrap
from ..pruning import note_pruned
from ..wrappers import passes_through
from . import gpu_options
from .arrays import as_tensor, specializer_for_arrays
from .compiler import Compiler, with_binary
from .driver import LOADED, choices_for_device, chosen_graft_driver


def _patch_binder() -> None:
    @wrap(jit, "create_function_from_signature")
    def create(original: Any, signature: Any, parameters: Any, backend: Any) -> Any:
        bind = original(signature, parameters, backend)
        if not isinstance(backend, Compiler):
            return bind
        scope, variant = bind.__globals__, backend.variant
        stock = scope["specialize_impl"]

        def binder(*args: Any, **kwargs: Any) -> Any:
            try:
                bound = bind(*args, **kwargs)
            except (TypeError, AttributeError, KeyError, AssertionError):
                if "numpy" not in sys.modules:
                    raise
                bound = None
            if bound is None:
                # Only a kernel that has met an array pays for looking for them.
                position = 1 if "backend" in scope else 0
                scope["specialize_impl"] = specializer_for_arrays(stock, position)
                bound = bind(*args, **kwargs)
            if key := variant():
                bound[2]["variant"] = key
            return bound

        return binder


def _distinct_configs(tuner: Any, configs: list[Any]) -> list[Any]:
    """The first of each group of configurations that differ only in a GPU's options."""
    distinct: dict[str, Any] = {}
    for config in configs:
        settings = [
            (name, value)
            for name, value in sorted(config.all_kwargs().items())
            if name in tuner.arg_names or not gpu_options.is_tuning(name)
        ]
        distinct.setdefault(repr((settings, id(config.pre_hook))), config)
    return list(distinct.values())


def _let_hooks_take_arrays(tuner: Any) -> None:
    """The hooks behind `reset_to_zero` and `restore_value` call methods of PyTorch's."""

    def adapt(hook: Callable[..., Any]) -> Callable[..., Any]:
        return lambda named, *args, **kwargs: hook(
            {name: as_tensor(value) for name, value in named.items()}, *args, **kwargs
        )

    if not vars(tuner).get("_graft_takes_arrays"):
        tuner._graft_takes_arrays = True
        if not tuner.user_defined_pre_hook and (tuner.reset_to_zero or tuner.restore_value):
            tuner.pre_hook = adapt(tuner.pre_hook)
        if not tuner.user_defined_post_hook and tuner.restore_value:
            tuner.post_hook = adapt(tuner.post_hook)


def _patch_autotuner() -> None:
    @wrap(autotuner.Autotuner, "run")
    @passes_through  # A shortcut tests for itself whose the choices are.
    def run(original: Any, tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        choices_for_device(tuner)
        return original(tuner, *args, **kwargs)

    @wrap(autotuner.Autotuner, "prune_configs")
    def prune_configs(original: Any, tuner: Any, kwargs: Any) -> Any:
        configs = original(tuner, kwargs)
        if (driver := chosen_graft_driver()) is None:
            return configs
        _let_hooks_take_arrays(tuner)
        if not driver.tells_gpu_options_apart():
            configs = _distinct_configs(tuner, configs)
        return note_pruned(tuner, configs)


def _patch_unloading() -> None:
    @wrap(CompiledKernel, "__del__")
    def delete(original: Any, kernel: Any) -> None:
        # The original would hand our kernel to whichever driver is active now.
        if getattr(kernel, "module", None) is not LOADED:
            original(kernel)


def _patch_missing_binaries() -> None:
    @wrap(CompiledKernel, "__init__")
    def init(original: Any, kernel: Any, src: Any, metadata_group: Any, hash: str) -> None:
        original(kernel, src, with_binary(metadata_group, hash), hash)


def _patch_descriptors() -> None:
    from triton.tools.tensor_descriptor import TensorDescriptor

    @wrap(TensorDescriptor, "from_tensor")
    def from_tensor(original: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        descriptor = original(as_tensor(tensor), *args, **kwargs)
        descriptor.base = tensor
        return descriptor

    if hasattr(TensorDescriptor, "__post_init__"):

        @wrap(TensorDescriptor, "__post_init__")
        def validate(original: Any, descriptor: Any) -> None:
            base = descriptor.base
            descriptor.base = as_tensor(base)
            original(descriptor)
            descriptor.base = base


@functools.cache
def install() -> None:
    _patch_binder()
    _patch_autotuner()
    _patch_missing_binaries()
    if hasattr(CompiledKernel, "__del__"):
        _patch_unloading()
    if importlib.util.find_spec("triton.tools.tensor_descriptor"):
        _patch_descriptors()
