"""Runs Triton kernels on the CPU. Importing this makes the CPU Triton's active driver."""

import contextlib
from pathlib import Path

import triton_graft
import triton_graft.backend

from . import _launcher, _process
from ._compiler import CpuCompiler
from ._driver import CpuDriver
from ._errors import (
    DeadlockError,
    DeviceAssertionError,
    KernelError,
    OffsetWrapWarning,
    OutOfBoundsError,
    RaceError,
)

__all__ = [
    "DeadlockError",
    "DeviceAssertionError",
    "KernelError",
    "OffsetWrapWarning",
    "OutOfBoundsError",
    "RaceError",
    "active",
    "include_dir",
    "num_threads",
]

_process.describe()
_backend = triton_graft.backend.register(
    triton_graft.register("cpu", __name__, in_cache_key=False), CpuCompiler, CpuDriver
)


def active() -> contextlib.AbstractContextManager[None]:
    """Selects the CPU inside a `with` block, then goes back to whatever was chosen before."""
    return _backend.active()


def include_dir() -> Path:
    """The folder of `graft/cpu/Native.h`, for a library that kernels call."""
    return Path(__file__).parent / "include"


def num_threads() -> int:
    """How many threads a launch from this thread may use."""
    return _launcher.thread_count()
