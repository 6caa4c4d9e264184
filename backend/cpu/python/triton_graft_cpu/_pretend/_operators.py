"""Chooses what serves each of PyTorch's operators on the pretended GPU."""

import enum
import functools
from collections.abc import Callable
from typing import Any

import torch

from triton_graft import Patch, system

from ._driver import ALLOW_HOST
from ._formulas import DIFFERENTIABLE, KERNELS, decompose
from ._native import library


class Route(enum.IntEnum):
    """See native/Operators.cpp."""

    HOST = 0
    COMPOSITE = 1
    ALLOCATE = 2


_HOST_KEYS = {"CUDA": "CPU", "SparseCUDA": "SparseCPU", "SparseCsrCUDA": "SparseCsrCPU"}
_COMPOSITE_KEYS = (
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)
_CHOSEN = {
    "aten::empty.memory_format": Route.ALLOCATE,
    "aten::empty_strided": Route.ALLOCATE,
    # These pick a kernel by the tensors' device themselves.
    "aten::convolution": Route.HOST,
    "aten::_convolution": Route.HOST,
    "aten::convolution_backward": Route.HOST,
}

_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
_seen: set[str] = set()
_aten = torch.library.Library("aten", "IMPL")


def _route_for(name: str, key: str, has_cuda_kernels: bool) -> Route | None:
    if key == "CUDA" and name in _CHOSEN:
        return _CHOSEN[name]
    if _has_kernel(name, key) if has_cuda_kernels else name.startswith(("aten::", "c10d::")):
        if _has_kernel(name, _HOST_KEYS[key]):
            return Route.HOST
        if has_cuda_kernels and any(_has_kernel(name, each) for each in _COMPOSITE_KEYS):
            return Route.COMPOSITE if key == "CUDA" else None
    return None


def _is_the_programs(name: str) -> bool:
    """Whether Python has registered the CUDA kernel, which then needs no real GPU."""
    namespace, _, rest = name.partition("::")
    if namespace == "aten":
        # PyTorch does that itself for a few.
        return False
    return f"{namespace}/{rest}/CUDA" in torch.library._impls


def _route_new_operators(has_cuda_kernels: bool) -> None:
    for name in set(torch._C._dispatch_get_all_op_names()) - _seen:
        _seen.add(name)
        if _is_the_programs(name):
            continue
        for key in _HOST_KEYS:
            if (route := _route_for(name, key, has_cuda_kernels)) is not None:
                packet, _, overload = name.partition(".")
                library().graftRoute(packet.encode(), overload.encode(), key.encode(), int(route))
            elif key == "CUDA" and name.startswith("aten::") and _has_kernel(name, key):
                short = name.removeprefix("aten::")
                KERNELS.setdefault(short, functools.partial(decompose, short))


def install(patch: Patch) -> None:
    has_cuda_kernels = _has_kernel("aten::add.Tensor", "CUDA")
    library().graftInstallStubs()
    if system.is_on(ALLOW_HOST):
        library().graftAllowHostTensors()
    _route_new_operators(has_cuda_kernels)
    for name, kernel in {**KERNELS, **DIFFERENTIABLE}.items():
        if f"aten::{name}" in _seen:
            for key in ("CUDA", "AutogradCUDA")[: 1 + (name in DIFFERENTIABLE)]:
                _aten.m.impl(name, key, kernel, False)

    def load_library(load: Callable[..., None], *args: Any) -> None:
        """Such as torchvision's, whose operators have kernels for both devices."""
        load(*args)
        _route_new_operators(has_cuda_kernels=True)

    patch.wrap(type(torch.ops), "load_library", load_library)
