"""Stops the launches of each binary until an examiner has settled it, and then steps out."""

import contextlib
import contextvars
import functools
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

from .._errors import GraftError
from .._model.parameters import LAUNCH_PREFIX, name_arguments
from .._model.snapshot import setting
from .exact_keys import with_captured_values
from .launch_info import Launcher, LaunchInfo, Layer, launcher_of

#: Only the last is asked.
examiners: list[Callable[["FirstLaunch"], object]] = []
#: Those of torch.compile's kernels, as they were loaded, which is the order of their launches.
_in_graphs: "weakref.WeakKeyDictionary[Gate, None]" = weakref.WeakKeyDictionary()
_is_exempt = contextvars.ContextVar("exempt", default=False)


def unexamined() -> contextlib.AbstractContextManager[None]:
    """This thread's launches in the block count as no kernel's first, like an autotuner's."""
    return setting(_is_exempt, True)


def run_unexamined(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with unexamined():
        return function(*args, **kwargs)


def _untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo would trace what is called from a function that it has fallen back on."""
    disable = getattr(sys.modules.get("torch._dynamo"), "disable", None)
    return disable(function) if disable else function


def _substitute(kernel: Any, prefix: int) -> Launcher:
    """Launches a kernel with the values that were meant for another of the same source."""
    kernel._init_handles()
    launcher, handles = launcher_of(kernel), (kernel.function, kernel.packed_metadata)
    if isinstance(launcher, Gate):
        launcher = launcher._launcher

    def launch(*values: Any) -> Any:
        if prefix == LAUNCH_PREFIX:
            return launcher(*values[:4], *handles, *values[6:])
        arguments = name_arguments(kernel.src, values[prefix:]).values()
        return launcher(*values[:4], *handles, None, None, None, *arguments)

    return launch


class Gate(Layer):
    """Stands in for the launcher of one binary."""

    def __init__(
        self, launcher: Launcher, key: str | None, load: Callable[[], Any], prefix: int
    ) -> None:
        super().__init__(launcher)
        self._prefix = prefix
        #: The kernel's hash, if that alone says what it means, and what gives the CompiledKernel.
        self.key, self.load = key, load
        self.kernel: Any = None
        self._is_settled, self._lock = False, threading.RLock()
        #: Each puts a launcher in a place that holds the gate.
        self.holders: list[Callable[[Launcher], object]] = []

    def __getattr__(self, name: str) -> Any:
        if name == "__self__":  # Inductor would find the binary through it, and launch that.
            raise AttributeError(name)
        return super().__getattr__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self._launcher,)  # Whoever loads it makes a gate of its own.

    def __call__(self, *values: Any) -> Any:
        if not self._is_settled and examiners and not _is_exempt.get() and all(values[:3]):
            with self._lock, unexamined():
                if not self._is_settled:
                    _untraced(examiners[-1])(launch := FirstLaunch(self, values))
                    if not launch._has_run:
                        raise GraftError(f"the first launch of {launch.kernel.name} was not run")
                    return None
        return self._launcher(*values)

    def _settle(self, launcher: Launcher) -> None:
        self._launcher, self._is_settled, self.kernel = launcher, True, None
        _in_graphs.pop(self, None)
        while self.holders:
            self.holders.pop()(launcher)


def find(launcher: Launcher) -> Gate | None:
    """The gate among a launcher's layers."""
    while isinstance(launcher, Layer) and not isinstance(launcher, Gate):
        launcher = launcher._launcher
    return launcher if isinstance(launcher, Gate) else None


def note_in_graph(launcher: Launcher) -> None:
    if gate := find(launcher):
        _in_graphs[gate] = None


def before(
    launcher: Launcher,
    key: str | None,
    load: Callable[[], Any],
    holder: Callable[[Launcher], object],
    prefix: int = LAUNCH_PREFIX,
) -> None:
    """If there is an examiner, gives `holder` a gate, and later what takes the gate's place."""
    if examiners:
        gate = Gate(launcher, key, load, prefix)
        gate.holders.append(holder)
        holder(gate)


class FirstLaunch(LaunchInfo):
    """A launch, about to happen, of a binary that has not been settled.

    The examiner must call `run` or raise. It may run the launch more than once.
    """

    __slots__ = ("_gate", "_has_run")

    def __init__(self, gate: Gate, values: tuple[Any, ...]) -> None:
        super().__init__(None, values, gate._prefix)
        self._gate, self._has_run = gate, False

    @property
    def key(self) -> str:
        """Stands for the binary and its meaning, in any process. It is cheaper than `kernel`."""
        if self._gate.key is None:
            # Triton's cache may have given a kernel the binary of one with other captured values.
            key, source = self.kernel.hash, self.kernel.src
            self._gate.key = with_captured_values(key, source) if hasattr(source, "fn") else key
        return str(self._gate.key)

    @property
    def kernel(self) -> Any:
        """Triton's CompiledKernel: the version that runs, if launch facts give it several."""
        self._kernel = self._kernel or self._gate.kernel or self._gate.load()
        if not self._gate._is_settled:
            self._gate.kernel = self._kernel
        return self._kernel

    def upcoming(self) -> list["FirstLaunch"]:
        """The first launches that are likely to follow, in order, as far as a graph tells.

        They have a kernel and a key, but no grid or arguments yet, and cannot be run.
        """
        waiting = [gate for each in _in_graphs.keyrefs() if (gate := each())]
        later = waiting[waiting.index(self._gate) + 1 :] if self._gate in waiting else []
        return [FirstLaunch(gate, ()) for gate in later]

    def _launcher(self, substitute: Any) -> Launcher:
        return _substitute(substitute, self._prefix) if substitute else self._gate._launcher

    def run(self, substitute: Any = None) -> None:
        """Launches the kernel, or a `substitute` that was compiled from the same source."""
        self._has_run = True
        self._launcher(substitute)(*self._values)

    def try_out(self, substitute: Any, grid: tuple[int, int, int], arguments: list[Any]) -> None:
        """Launches `substitute` on the same stream, with a value for each parameter."""
        start = *grid, self._values[3], *[None] * (LAUNCH_PREFIX - 4)
        _substitute(substitute, LAUNCH_PREFIX)(*start, *arguments)

    def settle(self, substitute: Any = None) -> None:
        """Later launches are not shown, and cost nothing more. They run `substitute`, if given."""
        self._gate._settle(self._launcher(substitute))
