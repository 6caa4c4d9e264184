"""Questions about the device and the installation."""

import importlib
import os
from typing import Any

import triton
from triton.runtime import cache

__all__ = [
    "compute_core_version_key",
    "get_cuda_stream",
    "get_cuda_version_key",
    "get_current_device",
    "get_device_capability",
    "is_hip",
    "libcuda_dirs",
    "libdevice_path",
    "path_to_ptxas",
    "set_current_device",
    "version_key",
]


def get_current_device() -> Any:
    return triton.runtime.driver.active.get_current_device()


def set_current_device(idx: int) -> None:
    if idx != get_current_device():
        triton.runtime.driver.active.set_current_device(idx)


def get_cuda_stream(idx: int | None = None) -> Any:
    device = get_current_device() if idx is None else idx
    return triton.runtime.driver.active.get_current_stream(device)


def get_device_capability(idx: int | None = None) -> Any:
    import torch

    return torch.cuda.get_device_capability(idx)


def is_hip() -> bool:
    return bool(triton.runtime.driver.active.get_current_target().backend == "hip")


def libcuda_dirs() -> Any:
    return importlib.import_module("triton.backends.nvidia.driver").libcuda_dirs()


def libdevice_path() -> str:
    return os.path.join(triton.__path__[0], "backends", "nvidia", "lib", "libdevice.10.bc")


def path_to_ptxas() -> tuple[str, str]:
    """Its path and its version."""
    if hasattr(triton, "knobs"):
        return triton.knobs.nvidia.ptxas.path, triton.knobs.nvidia.ptxas.version
    path, version = importlib.import_module("triton.backends.nvidia.compiler").get_ptxas(80)
    return path, version


def version_key() -> str:
    key = vars(cache).get("triton_key") or vars(triton.compiler.compiler)["triton_key"]
    return str(key())


compute_core_version_key = get_cuda_version_key = version_key
