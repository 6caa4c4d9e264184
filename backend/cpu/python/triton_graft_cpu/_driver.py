"""Loads compiled kernels and makes their launchers."""

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends.compiler import GPUTarget

import triton_graft
from triton_graft.backend import Driver, Parameter

from . import _checks, _coverage, _launcher, _libraries, _limits, _tally, _targets
from ._compiler import TOOL, host_processor, tool_digest
from ._launch import Host

#: What the kernel whose launcher is being made was compiled from.
_source: contextvars.ContextVar[Any] = contextvars.ContextVar("source", default=None)


class CpuDriver(Driver):
    name = "cpu"

    def architecture(self) -> str:
        return host_processor()["cpu"]

    def get_current_target(self) -> GPUTarget:
        return _targets.being_compiled_for.get() or super().get_current_target()

    def tells_gpu_options_apart(self) -> bool:
        return bool(_targets.requested)

    def load(self, name: str, binary: bytes) -> object:
        try:
            return _launcher.load(binary)
        except ValueError as error:
            raise triton_graft.GraftError(f"cannot load the kernel {name}: {error}") from None

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        token = _source.set(source)
        try:
            return super().launcher_cls(source, metadata)
        finally:
            _source.reset(token)

    def make_launcher(self, parameters: Sequence[Parameter], metadata: Any) -> Callable[..., None]:
        # Inductor's workers look in PyTorch's folder first, so they may find another installation.
        if getattr(metadata, "cpu_tool", None) != tool_digest():
            raise triton_graft.GraftError(
                f"the kernel {metadata.name} was compiled by another build of triton-graft-cpu "
                f"than the one in {TOOL.parents[1]}; keep only one on Python's path"
            )
        if not metadata.cpu_marks:
            return self._make_native_launcher(parameters, metadata)
        launch = self._make_native_launcher([*parameters, Parameter("marks", "u64")], metadata)
        return _coverage.reporting(launch, metadata.cpu_marks)

    def _make_native_launcher(
        self, parameters: Sequence[Parameter], metadata: Any
    ) -> Callable[..., None]:
        host = Host(metadata, parameters, _source.get())
        functions = [_libraries.address_of(metadata.name, *call) for call in metadata.cpu_calls]
        launch = _launcher.make_launcher(
            host, host.layout, metadata.scratch_bytes, _checks.settings_for(metadata), functions
        )
        has_limits = "limits" in _checks.chosen(metadata.cpu_check)
        return _tally.counting(_limits.watching(launch, metadata) if has_limits else launch)

    def get_device_properties(self, device: int | None = None) -> dict[str, Any]:
        properties = super().get_device_properties(device)
        return {**properties, "multiprocessor_count": _launcher.thread_count()}
