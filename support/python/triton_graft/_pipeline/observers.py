"""The callbacks that follow compilations, such as those of open `compilations.watch` blocks."""

from collections.abc import Callable
from typing import Any

from .._model.compilation import Compilation

on_step: list[Callable[[Compilation, str], object]] = []
on_kernel: list[Callable[[Any], object]] = []
#: Each gets the order of a compilation that the cache could not save.
on_miss: list[Callable[[Any], object]] = []


def exist() -> bool:
    return bool(on_step or on_kernel)
