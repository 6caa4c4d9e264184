"""Stands in for what old libraries expect of a GPU or of an old PyTorch.

Nothing here concerns Triton's release, and both runs get all of it.
"""

import importlib
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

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
    if str(getattr(function, "__module__", "")).startswith("flag_gems"):
        key = key.replace("CUDA", "CPU")
    return original(library, op, function, key, **more)


def _autocast_on_cpu(
    original: Callable[..., None], scope: Any, device_type: str, *args: Any, **kwargs: Any
) -> None:
    original(scope, "cpu", *args, **kwargs)


class _HalvesInFp32(TorchDispatchMode):
    """PyTorch's fp16 matmul takes minutes on a CPU. A GPU's also sums in fp32."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_product = op in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default)
        if is_product and all(it.dtype == torch.float16 for it in args):
            return op(*(it.float() for it in args), **(kwargs or {})).half()
        return op(*args, **(kwargs or {}))


def install(patch: Patch, package: str, extensions: Iterable[str]) -> None:
    if package != "flag_gems":  # There the matmul is under test.
        mode = _HalvesInFp32().__enter__()
        patch.on_undo(lambda: mode.__exit__(None, None, None))
    if package == "liger_kernel":
        utilities = importlib.import_module("test.utils")
        patch.attribute(utilities, "supports_bfloat16", lambda: True)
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
