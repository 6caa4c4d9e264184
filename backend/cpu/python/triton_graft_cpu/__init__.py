"""Runs Triton kernels on the CPU. Importing this makes the CPU Triton's active driver."""

import contextlib
import os
from pathlib import Path

import triton_graft
import triton_graft.backend
import triton_graft.system

from . import _launcher, _pretend, _process, _targets
from ._compiler import CpuCompiler
from ._driver import CpuDriver
from ._errors import (
    DeadlockError,
    DeviceAssertionError,
    GpuLimitWarning,
    KernelError,
    NonFiniteError,
    OffsetWrapWarning,
    OutOfBoundsError,
    RaceError,
    RaceWarning,
    TargetError,
    UndefinedValueError,
    UndefinedValueWarning,
)
from ._inductor import fit_inductor
from ._launch import Host
from ._position import RawPosition

__all__ = [
    "DeadlockError",
    "DeviceAssertionError",
    "GpuLimitWarning",
    "KernelError",
    "NonFiniteError",
    "OffsetWrapWarning",
    "OutOfBoundsError",
    "RaceError",
    "RaceWarning",
    "TargetError",
    "UndefinedValueError",
    "UndefinedValueWarning",
    "active",
    "include_dir",
    "launch_count",
    "num_threads",
    "running_kernels",
    "redirect_cuda",
]

_process.describe()
_extension = triton_graft.register("cpu", __name__, in_cache_key=False)
_extension.patcher(fit_inductor)
_backend = triton_graft.backend.register(_extension, CpuCompiler, CpuDriver)


def active() -> contextlib.AbstractContextManager[None]:
    """Selects the CPU inside a `with` block, then goes back to whatever was chosen before."""
    return _backend.active()


def include_dir() -> Path:
    """The folder of `graft/cpu/Native.h`, for a library that kernels call."""
    return Path(__file__).parent / "include"


def launch_count() -> int:
    """How many launches have run at least one program in this process, on any thread."""
    return _launcher.launch_count()


def running_kernels() -> list[str]:
    """Says where each kernel is that other threads have been running for 0.1 s or more."""
    kernels: dict[Host, list[RawPosition]] = {}
    for host, position in _launcher.sightings():
        kernels.setdefault(host, []).append(position)
    return [host.describe_running(positions) for host, positions in kernels.items()]


def num_threads() -> int:
    """How many threads a launch from this thread may use."""
    return _launcher.thread_count()


def redirect_cuda() -> None:
    """Gives this process, and those that it starts, a pretended GPU from now on."""
    _pretend.start(_backend)


if os.environ.get(_targets.VARIABLE):
    from . import _cards

    _cards.follow_variable()
if triton_graft.system.is_on("GRAFT_REDIRECT_CUDA"):
    redirect_cuda()
