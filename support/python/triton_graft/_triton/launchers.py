"""Puts layers around the launcher of one compiled kernel. No other kernel's launch is touched."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import triton

from .._errors import GraftError
from .._model import registry
from .._model.progress import stored_in
from . import gates
from .launch_info import Launcher, LaunchInfo, Layer, attribute_of, launcher_of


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


def prepare(kernel: Any, layer: Callable[[Launcher], Layer] | None = None) -> None:
    """Once the kernel is loaded, supplies its hidden arguments and puts `layer` around that."""
    has_hidden = "hidden" in stored_in(kernel)

    def init_handles() -> None:
        type(kernel)._init_handles(kernel)
        if vars(kernel).get("_init_handles"):
            launcher = _Supplier(kernel) if has_hidden else launcher_of(kernel)
            outer = layer(launcher) if layer else None
            if vars(kernel).pop("_init_handles", None):
                place = functools.partial(vars(kernel).__setitem__, attribute_of(kernel))
                place(outer or launcher)
                # Under the layer, so that each version of a kernel has a gate of its own.
                gates.before(launcher, None, lambda: kernel, outer.hold if outer else place)

    if kernel.module is None and (has_hidden or layer or gates.examiners):
        kernel._init_handles = init_handles
