"""Stands in for what old libraries expect of a GPU or of an old PyTorch.

Nothing here concerns Triton's release, and both runs get all of it.
"""

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import torch

from triton_graft import Patch


class _PhiloxState:
    """A CUDA generator's state is a seed and an offset, which kernels take as arguments."""

    def __init__(self) -> None:
        self.set_state(torch.tensor([1234, 0]).view(torch.uint8))

    def get_state(self) -> Any:
        return self.state.clone()

    def set_state(self, state: Any) -> None:
        self.state = state

    def manual_seed(self, seed: int) -> None:
        self.set_state(torch.tensor([seed, 0]).view(torch.uint8))


def _register_for_cpu(
    original: Callable[..., Any], library: Any, op: Any, function: Any, key: str = "", **more: Any
) -> Any:
    """FlagGems replaces PyTorch's CUDA ops, and its tests would compare PyTorch with itself."""
    is_replacement = key == "CUDA" and function.__module__.startswith("flag_gems")
    return original(library, op, function, "CPU" if is_replacement else key, **more)


def _autocast_on_cpu(
    original: Callable[..., None], scope: Any, device_type: str, *args: Any, **kwargs: Any
) -> None:
    original(scope, "cpu", *args, **kwargs)


def install(patch: Patch, extensions: Iterable[str]) -> None:
    for name in extensions:  # Empty, so that a test which needs one fails.
        module = ModuleType(name)
        module.__spec__ = ModuleSpec(name, None)
        patch.item(sys.modules, name, module)
    patch.attribute(torch.Tensor, "is_cuda", property(lambda tensor: True))
    patch.attribute(torch.cuda, "device_count", lambda: 1)
    patch.attribute(torch.cuda, "default_generators", (_PhiloxState(),))
    patch.wrap(torch.library.Library, "impl", _register_for_cpu)
    patch.wrap(torch.autocast, "__init__", _autocast_on_cpu)
    patch.wrap(torch, "is_autocast_enabled", lambda original, device=None: original("cpu"))
    patch.attribute(torch, "get_autocast_gpu_dtype", lambda: torch.get_autocast_dtype("cpu"))
    if not hasattr(torch.jit, "script"):
        patch.attribute(torch.jit, "script", lambda function: function)
