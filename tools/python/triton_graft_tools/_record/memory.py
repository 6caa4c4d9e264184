"""Finds the memory behind a launch's arguments, and copies it."""

import ctypes
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._portable.trace import Record
from .source import Unsupported

#: A kernel may reach past the view that it is given, so an allocation is kept whole if it is
#: under this size, or not many times larger than its views.
_SMALL_ALLOCATION, _MAX_WASTE = 1 << 20, 8


@dataclasses.dataclass
class View:
    """A tensor or array. Addresses are absolute, and `low` to `high` is what it spans."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int
    allocation: tuple[int, int]
    storage: Any = None

    @property
    def span(self) -> tuple[int, int]:
        if 0 in self.shape:
            return self.address, self.address
        reach = [(size - 1) * step * self.itemsize for size, step in zip(self.shape, self.strides)]
        low = self.address + sum(each for each in reach if each < 0)
        return low, self.address + sum(each for each in reach if each > 0) + self.itemsize


def view_of(value: Any) -> View | None:
    while type(value).__name__ == "TensorWrapper":
        value = value.base
    if isinstance(value, np.ndarray):
        strides = tuple(stride // value.itemsize for stride in value.strides)
        view = View(value.ctypes.data, value.shape, strides, value.itemsize, (0, 0))
        owner = view_of(value.base) if isinstance(value.base, np.ndarray) else None
        view.allocation = owner.allocation if owner else view.span
        return view
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        allocation = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        on_device = storage if storage.device.type != "cpu" else None
        shape, size = tuple(value.shape), value.element_size()
        return View(value.data_ptr(), shape, value.stride(), size, allocation, on_device)
    return None


def _views_in(value: Any) -> Iterator[View]:
    if isinstance(value, tuple):
        for item in value:
            yield from _views_in(item)
    elif view := view_of(value.base if hasattr(value, "block_shape") else value):
        yield view


@dataclasses.dataclass
class Region:
    """Memory that is recorded as one buffer. Arguments that alias share one."""

    low: int
    high: int
    storage: Any

    def read(self) -> Any:
        if self.high == self.low:
            return np.empty(0, np.uint8)
        if self.storage is None:
            return np.frombuffer(ctypes.string_at(self.low, self.high - self.low), np.uint8)
        torch = sys.modules["torch"]
        torch.cuda.synchronize(self.storage.device)
        window = torch.empty(0, dtype=torch.uint8, device=self.storage.device)
        window.set_(self.storage, self.low - self.storage.data_ptr(), (self.high - self.low,))
        return window.cpu().numpy()


def regions_of(arguments: dict[str, Any]) -> list[Region]:
    """In the order of the arguments, so that it does not depend on addresses."""
    by_allocation: dict[tuple[int, int], list[View]] = {}
    for view in _views_in(tuple(arguments.values())):
        by_allocation.setdefault(view.allocation, []).append(view)
    regions: list[Region] = []
    for (low, high), views in by_allocation.items():
        spans = [view.span for view in views]
        used = sum(end - start for start, end in spans)
        if high - low <= max(_SMALL_ALLOCATION, _MAX_WASTE * used):
            spans = [(low, high)]
        for start, end in spans:
            region = Region(start, end, views[0].storage)
            for other in [each for each in regions if each.low < end and start < each.high]:
                regions.remove(other)
                region.low, region.high = min(region.low, other.low), max(region.high, other.high)
            regions.append(region)
    return regions


def _describe_pointer(value: Any, regions: list[Region]) -> Record:
    view = view_of(value)
    if view is None or 0 in view.shape and not view.address:
        if view or value is None or (isinstance(value, int) and value == 0):
            return {"value": 0}
        raise Unsupported(f"a pointer is passed as {type(value).__name__}, whose size is unknown")
    low, high = view.span
    index = next(i for i, each in enumerate(regions) if each.low <= low and high <= each.high)
    return {
        "buffer": index,
        "offset": view.address - regions[index].low,
        "shape": list(view.shape),
        "strides": list(view.strides),
    }


def describe(value: Any, kind: Any, regions: list[Region]) -> Record:
    """One argument as JSON. `kind` is its type in the kernel's signature."""
    if isinstance(kind, tuple):
        return {"items": [describe(item, each, regions) for item, each in zip(value, kind)]}
    if kind == "constexpr":
        return {"value": None}
    if kind.startswith("*"):
        return {**_describe_pointer(value, regions), "type": kind.lstrip("*k")}
    if kind.startswith("tensordesc"):
        element = kind.partition("<")[2].partition("[")[0]
        fields = {
            name: [int(size) for size in each] if isinstance(each, (tuple, list)) else each
            for name, each in vars(value).items()
            if isinstance(each, (tuple, list, str, int))
        }
        return {"base": describe(value.base, f"*{element}", regions), "fields": fields}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, (int, float)):
        return {"value": value}
    raise Unsupported(f"an argument of type {kind} is a {type(value).__name__}")


def is_aligned(value: Any) -> bool:
    """Whether Triton would tell a GPU's compiler that this is a multiple of 16."""
    if view := view_of(value):
        return view.address % 16 == 0
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and value % 16 == 0


def is_capturing() -> bool:
    """Whether launches go into a CUDA graph instead of running."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized() and cuda.is_current_stream_capturing())
