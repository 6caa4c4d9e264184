"""Puts a test of the launch facts in front of Inductor's static launcher.

That launcher takes the grid, the stream and the arguments that have a value at run time. Its
kernel is pickled by workers and into the graph's cache entry. The test is a member of the kernel,
so it goes wherever the binary does.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from ..._model.facts import Facts
from ..._model.parameters import LAUNCH_PREFIX, leaves_of
from .. import gates, launchers
from ..dispatch import Assumptions, Dispatcher, Version
from ..launch_info import Launcher, Layer, launcher_of

#: How many arguments come before the kernel's own.
PREFIX = 4

#: Gives Triton's CompiledKernel and Inductor's result for some facts.
Compile = Callable[[Facts], tuple[Any, Any]]


def can_test(kernel: Any, static: Any) -> bool:
    """Whether the static launcher's arguments are the kernel's parameters, one for one."""
    leaves, constants = leaves_of(kernel.src), getattr(static, "full_constexprs", ())
    given = [name for index, name in enumerate(static.arg_names) if index not in constants]
    is_plain = not any(leaf.is_descriptor for leaf in leaves)
    return is_plain and given == [leaf.parameter.name for leaf in leaves]


def _assumptions(kernel: Any, tests_overlap: bool) -> Assumptions:
    leaves = enumerate(leaves_of(kernel.src), PREFIX)
    placed = [dataclasses.replace(leaf, place=(place,)) for place, leaf in leaves]
    return Assumptions(kernel, tests_overlap, placed)


def _untested(static: Any) -> Launcher:
    # No bound method: Inductor would find the binary through it, and launch that directly.
    return functools.partial(type(static).run, static)


def _gated(launcher: Launcher, kernel: Any) -> Launcher:
    if not gates.examiners:
        return launcher
    place = Layer(launcher)
    gates.before(launcher, kernel.hash, lambda: kernel, place.hold, PREFIX)
    return lambda *values: place._launcher(*values)


def holder_in(scope: dict[str, Any]) -> Callable[[Launcher], None]:
    """For the scope of one of Inductor's launchers. A watch that has moved in since stays there."""
    first = scope["runner"]

    def hold(launcher: Launcher) -> None:
        if scope["runner"] is first or isinstance(scope["runner"], gates.Gate):
            scope["runner"] = launcher

    return hold


def add_gate(static: Any, scope: dict[str, Any], load: Callable[[], Any]) -> None:
    """`scope` is that of a launcher which Inductor has just made."""
    runner = scope["runner"]
    if not isinstance(runner, StaticDispatcher):
        gates.before(runner, static.hash, load, holder_in(scope), PREFIX)
    elif not gates.find(runner):
        gates.before(runner._launcher, static.hash, load, runner.hold, PREFIX)


def _through_triton(kernel: Any) -> Launcher:
    """For a version that Inductor will not launch statically, as when a profiler has come on."""
    kernel._init_handles()
    places = [leaf.place[0] - LAUNCH_PREFIX for leaf in leaves_of(kernel.src)]

    def launch(*values: Any) -> Any:
        arguments = [None] * len(kernel.src.signature)
        for place, value in zip(places, values[PREFIX:], strict=True):
            arguments[place] = value
        start = *values[:PREFIX], kernel.function, kernel.packed_metadata, None, None, None
        return launcher_of(kernel)(*start, *arguments)

    return launch


class StaticDispatcher(Dispatcher):
    """Stands in for the `run` of a statically launched kernel."""

    def __init__(self, kernel: Any, static: Any, compile: Compile, tests_overlap: bool) -> None:
        assumed = _assumptions(kernel, tests_overlap)
        super().__init__(assumed, compile, _untested(static))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_versions": {}}  # They are loaded on this process's device.

    def _load(self, wanted: Facts) -> Version:
        kernel, result = self._recompile(wanted)
        if result.kernel is kernel:
            launchers.prepare(kernel)
            launch = _through_triton(kernel)
        else:
            result.make_launcher()  # This loads the binary.
            launch = _gated(_untested(result.kernel), kernel)
        return Version(kernel, _assumptions(kernel, self._assumed.tests_overlap), launch)
