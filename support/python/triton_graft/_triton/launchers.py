"""Puts layers around the launcher of one compiled kernel. No other kernel's launch is touched."""

import copy
from collections.abc import Callable
from typing import Any

import triton

from .._errors import GraftError
from .._model import registry
from .._model.parameters import LAUNCH_PREFIX, name_arguments
from .._model.progress import stored_in

Launcher = Callable[..., Any]


class LaunchInfo:
    """One launch of a kernel."""

    __slots__ = ("_kernel", "_prefix", "_values")

    def __init__(self, kernel: Any, values: tuple[Any, ...], prefix: int = LAUNCH_PREFIX) -> None:
        self._kernel, self._values, self._prefix = kernel, values, prefix

    @property
    def kernel(self) -> Any:
        """Triton's CompiledKernel."""
        return self._kernel

    @property
    def grid(self) -> tuple[int, int, int]:
        """How many programs run along each axis."""
        x, y, z = self._values[:3]
        return int(x), int(y), int(z)

    @property
    def stream(self) -> int:
        """The handle of the stream that the kernel is launched on; 0 on the CPU."""
        return int(self._values[3] or 0)

    @property
    def arguments(self) -> dict[str, Any]:
        """By parameter name, in order. Values that were compiled in are included."""
        return name_arguments(self.kernel.src, self._values[self._prefix :])


class Layer:
    """Stands in for a launcher, whose attributes stay within reach."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_launcher"), name)


def attribute_of(kernel: Any) -> str:
    return "_run" if "_run" in vars(kernel) else "run"


def launcher_of(kernel: Any) -> Launcher:
    """That of a loaded kernel. Unlike `kernel.run`, no watch sees what it launches."""
    launcher: Launcher = vars(kernel)[attribute_of(kernel)]
    return launcher


class _Supplier(Layer):
    """Launches a kernel that has hidden arguments."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._supplies = []
        source = copy.copy(kernel.src)
        source.signature = dict(source.signature)
        for name in stored_in(kernel)["hidden"]:
            if (argument := registry.hidden_argument(name)) is None:
                raise GraftError(f"{kernel.name} needs {name}, and its extension is not imported")
            source.signature[name] = argument.type
            self._supplies.append(argument.value_for)
        super().__init__(triton.runtime.driver.active.launcher_cls(source, kernel.metadata))

    def __call__(self, *values: Any) -> Any:
        launch = LaunchInfo(self._kernel, values)
        return self._launcher(*values, *[supply(launch) for supply in self._supplies])


def prepare(kernel: Any, layer: Callable[[Launcher], Launcher] | None = None) -> None:
    """Once the kernel is loaded, supplies its hidden arguments and puts `layer` around that."""
    has_hidden = "hidden" in stored_in(kernel)

    def init_handles() -> None:
        type(kernel)._init_handles(kernel)
        if vars(kernel).get("_init_handles"):
            launcher = _Supplier(kernel) if has_hidden else launcher_of(kernel)
            launcher = layer(launcher) if layer else launcher
            if vars(kernel).pop("_init_handles", None):
                vars(kernel)[attribute_of(kernel)] = launcher

    if kernel.module is None and (has_hidden or layer):
        kernel._init_handles = init_handles
