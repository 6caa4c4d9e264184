"""A launch fact: whether two arguments share memory.

A kernel whose code depends on it tests its arguments at each launch, and hands the launch to its
other version if they are not as it took them to be. No other kernel's launch is touched.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

#: How many of a launcher's arguments come before the kernel's own.
_PREFIX = 9
_ANYWHERE = 0, 2**64

_Path = tuple[int, ...]


def pairs_of(kernel: Any) -> list[list[int]]:
    """The pairs that the kernel's code depends on, by their places among its pointers."""
    return list(getattr(kernel.metadata, "graft", {}).get("overlap", {}).get("pairs", ()))


def _pointer_paths(source: Any) -> Iterator[_Path]:
    """Where each pointer and descriptor of the IR is among a launcher's arguments."""

    def leaves(place: _Path, path: _Path, kind: Any) -> Iterator[_Path]:
        if path in source.constants:
            return
        if isinstance(kind, tuple):
            for index, item in enumerate(kind):
                yield from leaves((*place, index), (*path, index), item)
        elif kind.startswith(("*", "tensordesc", "nvTmaDesc")):
            yield place

    places = {name: _PREFIX + index for index, name in enumerate(source.signature)}
    for index, name in enumerate(source.fn.arg_names):
        if name in places:
            yield from leaves((places[name],), (index,), source.signature[name])


def _reach(value: Any) -> tuple[int, int]:
    """The addresses that a kernel may reach through an argument. They do index past a view."""
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        return (start := storage.data_ptr()), start + storage.nbytes()
    if hasattr(value, "block_shape") and hasattr(value.base, "element_size"):
        # A descriptor cannot leave its shape.
        last = sum((size - 1) * stride for size, stride in zip(value.shape, value.strides))
        return (start := value.base.data_ptr()), start + (last + 1) * value.base.element_size()
    # A `triton.reinterpret` or a view of an array.
    base = getattr(value, "base", None)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray) and not isinstance(base, numpy.ndarray):
        return (value.ctypes.data, value.ctypes.data + value.nbytes) if base is None else _ANYWHERE
    return _ANYWHERE if base is None else _reach(base)


def _launcher_name(kernel: Any) -> str:
    return "_run" if "_run" in vars(kernel) else "run"


class _Dispatcher:
    """Stands in for a kernel's launcher."""

    def __init__(self, kernel: Any, compile_other: Callable[[], Any]) -> None:
        self._launcher = vars(kernel)[_launcher_name(kernel)]
        self._compile_other = compile_other
        self._allows_overlap = kernel.metadata.graft["overlap"]["is_allowed"]
        paths, pairs = list(_pointer_paths(kernel.src)), pairs_of(kernel)
        used = sorted({place for pair in pairs for place in pair})
        self._paths = [(paths[place][0], paths[place][1:]) for place in used]
        self._pairs = [(used.index(first), used.index(second)) for first, second in pairs]

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_launcher"), name)

    def _overlap(self, values: tuple[Any, ...]) -> bool:
        spans = []
        for index, within_tuple in self._paths:
            value = values[index]
            for item in within_tuple:
                value = value[item]
            spans.append(_reach(value))
        for first, second in self._pairs:
            if spans[first][0] < spans[second][1] and spans[second][0] < spans[first][1]:
                return True
        return False

    @functools.cached_property
    def _other(self) -> Any:
        try:
            other = self._compile_other()
            other._init_handles()
        except Exception:
            if self._allows_overlap:
                return None  # The other may not fit in the GPU, and this one is right anyway.
            raise
        return other

    def __call__(self, *values: Any) -> Any:
        if self._overlap(values) == self._allows_overlap or (other := self._other) is None:
            return self._launcher(*values)
        # Not `other.run`, or a watch would see the launch twice.
        launcher = vars(other)[_launcher_name(other)]
        return launcher(*values[:4], other.function, other.packed_metadata, *values[6:])


def dispatch(kernel: Any, compile_other: Callable[[], Any]) -> None:
    """Has the kernel, once it is loaded, hand over the launches that it does not fit."""

    def init_handles() -> None:
        type(kernel)._init_handles(kernel)
        if vars(kernel).pop("_init_handles", None):
            vars(kernel)[_launcher_name(kernel)] = _Dispatcher(kernel, compile_other)

    if kernel.module is None:
        kernel._init_handles = init_handles
