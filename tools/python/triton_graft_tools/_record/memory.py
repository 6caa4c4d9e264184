"""Finds the memory of a launch's tensors, and copies their elements and nothing else."""

import ctypes
import dataclasses
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .source import Unsupported


@dataclasses.dataclass(frozen=True)
class View:
    """A tensor or array. Addresses are absolute, and strides count bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int
    #: The addresses that are known to be readable.
    allocation: tuple[int, int]
    device_storage: Any = None

    @property
    def span(self) -> tuple[int, int]:
        if 0 in self.shape:
            return self.address, self.address
        reach = [(size - 1) * step for size, step in zip(self.shape, self.strides)]
        low = self.address + sum(each for each in reach if each < 0)
        return low, self.address + sum(each for each in reach if each > 0) + self.itemsize

    @property
    def is_allocated(self) -> bool:
        low, high = self.span
        return low == high or self.allocation[0] <= low and high <= self.allocation[1]

    def _runs(self) -> tuple[list[int], list[int]]:
        """The shape and strides of its bytes, from the lowest, with each byte once.

        Where axes overlap the gaps between them count as the tensor's, as in checked mode.
        """
        shape, strides, span = [self.itemsize], [1], self.itemsize
        for step, size in sorted(zip(map(abs, self.strides), self.shape)):
            if size == 1 or step == 0:
                continue
            is_apart = step > span or (step == span and len(shape) > 1)
            span += (size - 1) * step
            shape, strides = ([size, *shape], [step, *strides]) if is_apart else ([span], [1])
        return shape, strides

    @property
    def is_dense(self) -> bool:
        """Whether every byte of its span is its own."""
        return len(self._runs()[0]) == 1

    def window(self, low: int, high: int) -> Any:
        """The very bytes between two addresses of its allocation, as an array or a tensor."""
        if (storage := self.device_storage) is None:
            # `ctypes.string_at` takes its size modulo 2**32.
            return np.asarray((ctypes.c_uint8 * (high - low)).from_address(low))
        torch = sys.modules["torch"]
        window = torch.empty(0, dtype=torch.uint8, device=storage.device)
        return window.set_(storage, low - storage.data_ptr(), (high - low,))

    def _spanned_bytes(self) -> Any:
        if self.device_storage is None:
            return self.window(*self.span)
        sys.modules["torch"].cuda.synchronize(self.device_storage.device)
        return self.window(*self.span).cpu().numpy()

    def copy_to(self, destination: Any) -> None:
        """`destination` stands for the bytes from the start of the span."""
        if 0 not in self.shape:
            runs = self._runs()
            as_strided(destination, *runs)[...] = as_strided(self._spanned_bytes(), *runs)


def view_of(value: Any) -> View | None:
    while type(value).__name__ == "TensorWrapper":
        value = value.base
    if isinstance(value, np.ndarray):
        view = View(value.ctypes.data, value.shape, value.strides, value.itemsize, (0, 0))
        owner = view_of(value.base) if isinstance(value.base, np.ndarray) else None
        return dataclasses.replace(view, allocation=owner.allocation if owner else view.span)
    if hasattr(value, "untyped_storage"):
        storage, size = value.untyped_storage(), value.element_size()
        allocation = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        on_device = storage if storage.device.type != "cpu" else None
        strides = tuple(step * size for step in value.stride())
        return View(value.data_ptr(), tuple(value.shape), strides, size, allocation, on_device)
    return None


@dataclasses.dataclass
class Region:
    """Memory that is recorded as one buffer. Views whose spans overlap share one."""

    low: int
    high: int
    views: set[View]

    def read(self) -> Any:
        """What belongs to none of the views reads as zero."""
        content = np.zeros(self.high - self.low, np.uint8)
        for view in self.views:
            view.copy_to(content[view.span[0] - self.low :])
        return content


def regions_of(views: Iterable[View], whole: bool = False) -> list[Region]:
    """In the order of the views, so that it does not depend on addresses.

    With `whole`, each view brings all of its allocation.
    """
    regions: list[Region] = []
    for view in views:
        if not view.is_allocated:
            raise Unsupported("a tensor is larger than its storage")
        low, high = view.allocation if whole else view.span
        region = Region(low, high, {view})
        for other in [each for each in regions if each.low < high and low < each.high]:
            regions.remove(other)
            region.low, region.high = min(region.low, other.low), max(region.high, other.high)
            region.views |= other.views
        regions.append(region)
    return regions


def is_aligned(value: Any) -> bool:
    """Whether Triton would tell a GPU's compiler that this is a multiple of 16."""
    if view := view_of(value):
        return view.address % 16 == 0
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and value % 16 == 0


def is_capturing() -> bool:
    """Whether launches go into a CUDA graph instead of running."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return bool(cuda and cuda.is_initialized() and cuda.is_current_stream_capturing())
