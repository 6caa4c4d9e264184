"""The pretended GPU as Triton sees it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from triton.backends.compiler import GPUTarget

from triton_graft import system
from triton_graft.backend import Backend, Parameter

from .._driver import CpuDriver
from .._launch import HOST_DEVICES
from . import _card

KEEP_TARGET = "GRAFT_CUDA_KEEP_TARGET"
ALLOW_HOST = "GRAFT_CUDA_ALLOW_HOST"
#: How many arguments a launcher gets before the kernel's own.
_LEADING_ARGUMENTS = 9

#: The CUDA graph that is being captured, if any.
captures: list[Any] = []


def _tensors(parameters: Iterable[Parameter], values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """PyTorch's tensors among a launch's arguments, each with its parameter's name."""
    for parameter, value in zip(parameters, values):
        if parameter.type == "tuple":
            yield from _tensors(parameter.items, value)
        elif parameter.type.startswith(("*", "tensordesc<")):
            # A descriptor and a `triton.reinterpret` both hold theirs as `base`.
            while value is not None and not hasattr(value, "untyped_storage"):
                value = getattr(value, "base", None)
            if value is not None:
                yield parameter.name, value


def _is_out_of_reach(tensor: Any) -> bool:
    """Libraries also pass classes of their own, which have only some of a tensor's members."""
    if getattr(getattr(tensor, "device", None), "type", None) != "cpu":
        return False
    return bool(tensor.data_ptr()) and not tensor.untyped_storage().is_pinned()


def _takes_host_tensors() -> bool:
    inductor = sys.modules.get("torch._inductor.config")
    return system.is_on(ALLOW_HOST) or getattr(inductor, "cpu_backend", None) == "triton"


class PretendedDriver(CpuDriver):
    def posed_target(self) -> GPUTarget | None:
        return None if system.is_on(KEEP_TARGET) else GPUTarget("cuda", _card.capability(), 32)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return divmod(_card.capability(), 10)

    def get_device_properties(self, device: int | None = None) -> dict[str, Any]:
        card = _card.properties()
        return {
            **super().get_device_properties(device),
            "max_shared_mem": card.shared_memory_per_block_optin,
            "max_threads_per_sm": card.max_threads_per_multi_processor,
        }

    def make_launcher(self, parameters: Sequence[Parameter], metadata: Any) -> Callable[..., None]:
        launch = super().make_launcher(parameters, metadata)

        def launch_as_on_a_gpu(*arguments: Any) -> None:
            tensors = list(_tensors(parameters, arguments[_LEADING_ARGUMENTS:]))
            for name, tensor in tensors:
                if _is_out_of_reach(tensor) and not _takes_host_tensors():
                    raise ValueError(
                        f"{metadata.name}: Pointer argument '{name}' cannot be accessed from "
                        f"Triton (cpu tensor?). Move it with .cuda(), or set {ALLOW_HOST}=1"
                    )
            if captures:
                captures[-1].add_launch(lambda: launch(*arguments), [each for _, each in tensors])
            launch(*arguments)

        return launch_as_on_a_gpu


def pose(backend: Backend) -> None:
    HOST_DEVICES.add("cuda")
    backend.replace_gpu("nvidia", PretendedDriver)
