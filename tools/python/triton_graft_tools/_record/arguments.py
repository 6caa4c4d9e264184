"""Describes a launch's arguments as JSON."""

import dataclasses
from typing import Any

import numpy as np

from .._portable.replay import element_size
from .._portable.trace import Record
from .memory import Region, View, regions_of, view_of
from .source import Unsupported

#: Each tensor, with its record, which lacks its place until all the tensors are known.
_Tensors = list[tuple[View, Record]]


def _in_elements(view: View, size: int) -> View:
    """As the kernel sees it. `triton.reinterpret` may give a tensor elements of another size."""
    if view.itemsize == size:
        return view
    low, high = view.span
    shape = ((high - view.address) // size if low < high else 0,)
    return dataclasses.replace(view, shape=shape, strides=(size,), itemsize=size)


def _through(descriptor: Any, base: View) -> View:
    """A descriptor has a shape of its own. Ragged ones claim far more than is allocated."""
    strides = tuple(int(step) * base.itemsize for step in descriptor.strides)
    view = dataclasses.replace(base, shape=tuple(map(int, descriptor.shape)), strides=strides)
    return view if view.is_allocated else base


def _pointer(value: Any, element: str, tensors: _Tensors, descriptor: Any = None) -> Record:
    view = view_of(value)
    if view is None or 0 in view.shape and not view.address:
        if view or value is None or (isinstance(value, int) and value == 0):
            return {"value": 0, "type": element}
        raise Unsupported(f"a pointer is passed as {type(value).__name__}, whose size is unknown")
    view = _in_elements(view, element_size(element))
    if descriptor is not None:
        view = _through(descriptor, view)
    if any(size > 1 and step % view.itemsize for size, step in zip(view.shape, view.strides)):
        raise Unsupported("an array's strides are not whole elements")
    strides = [step // view.itemsize for step in view.strides]
    tensors.append((view, {"shape": list(view.shape), "strides": strides, "type": element}))
    return tensors[-1][1]


def _argument(value: Any, kind: Any, tensors: _Tensors) -> Record:
    if isinstance(kind, tuple):
        return {"items": [_argument(item, each, tensors) for item, each in zip(value, kind)]}
    if kind == "constexpr":
        return {"value": None}
    if kind.startswith("*"):
        return _pointer(value, kind.lstrip("*k"), tensors)
    if kind.startswith("tensordesc"):
        element = kind.partition("<")[2].partition("[")[0]
        fields = {
            name: [int(size) for size in each] if isinstance(each, (tuple, list)) else each
            for name, each in vars(value).items()
            if isinstance(each, (tuple, list, str, int))
        }
        return {"base": _pointer(value.base, element, tensors, value), "fields": fields}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, (int, float)):
        return {"value": value}
    raise Unsupported(f"an argument of type {kind} is a {type(value).__name__}")


def describe(
    arguments: dict[str, Any], signature: dict[str, Any], whole: bool = False
) -> tuple[Record, list[Region]]:
    """The arguments by name, and the memory that they refer to, as `regions_of` gives it."""
    tensors: _Tensors = []
    described = {k: _argument(arguments[k], kind, tensors) for k, kind in signature.items()}
    regions = regions_of((view for view, _ in tensors), whole)
    for view, record in tensors:
        index = next(i for i, each in enumerate(regions) if view in each.views)
        record.update(buffer=index, offset=view.address - regions[index].low)
    return described, regions
