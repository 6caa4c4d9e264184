"""What a launcher is given, and where a kernel keeps its launcher."""

from collections.abc import Callable
from typing import Any

from .._model.parameters import LAUNCH_PREFIX, name_arguments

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

    @property
    def chosen_options(self) -> frozenset[str]:
        """The names of the options that the program gave. The others are the target's defaults."""
        return frozenset(
            vars(self.kernel).get("_graft_chosen_options", self.kernel.metadata._fields)
        )

    @property
    def options(self) -> dict[str, Any]:
        """The options that the kernel's compilation began with.

        Its metadata has what they became: `num_warps` there counts the warps of partitions too.
        """
        return dict(vars(self.kernel).get("_graft_options") or self.kernel.metadata._asdict())


class Layer:
    """Stands in for a launcher, whose attributes stay within reach."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def hold(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_launcher"), name)


def attribute_of(kernel: Any) -> str:
    return "_run" if "_run" in vars(kernel) else "run"


def launcher_of(kernel: Any) -> Launcher:
    """That of a loaded kernel. Unlike `kernel.run`, no watch sees what it launches."""
    launcher: Launcher = vars(kernel)[attribute_of(kernel)]
    return launcher
