"""The memory behind a kernel's arguments, as plain bytes of PyTorch's or NumPy's.

Writing to these bytes does not count as changing a tensor, so autograd does not notice it.
"""

import contextlib
import copy
import ctypes
import dataclasses
import math
import mmap
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

#: The most that is copied or compared in one step, since a step may need as much again.
_PIECE_BYTES = 64 << 20


def is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def unobserved() -> contextlib.AbstractContextManager[object]:
    """Keeps copies and trials from PyTorch's dispatch modes, which trace, count or replay ops."""
    modes = sys.modules.get("torch.utils._python_dispatch")
    return modes._disable_current_modes() if modes else contextlib.nullcontext()


def leaves(named: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The arguments, with the items of a tuple as `pair[0]` and so on."""
    for name, value in named.items():
        if isinstance(value, tuple):
            yield from leaves({f"{name}[{index}]": item for index, item in enumerate(value)})
        else:
            yield name, value


@dataclasses.dataclass(frozen=True)
class Bytes:
    """Some bytes of an allocation. The last axis is a run of them, and none comes twice."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, offset: int, shape: Sequence[int], strides: Sequence[int], size: int) -> "Bytes":
        """Those of elements of `size` bytes. Where axes overlap, the gaps between count too."""
        if 0 in shape:
            return cls(offset, (0,), (1,))
        offset += sum((count - 1) * step for count, step in zip(shape, strides) if step < 0)
        counts, steps, span = [size], [1], size
        for step, count in sorted(zip(map(abs, strides), shape)):
            if count > 1 and step > 0:
                is_apart = step > span or (step == span and len(counts) > 1)
                span += (count - 1) * step
                counts, steps = ([count, *counts], [step, *steps]) if is_apart else ([span], [1])
        return cls(offset, tuple(counts), tuple(steps))

    @classmethod
    def between(cls, low: int, high: int) -> "Bytes":
        return cls(low, (high - low,), (1,))

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        return self.offset + 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides))

    def pieces(self) -> Iterator["Bytes"]:
        (rows, *rest), (step, *steps) = self.shape, self.strides
        if (at_once := _PIECE_BYTES // math.prod(rest)) == 0:
            for row in range(rows):
                yield from Bytes(self.offset + row * step, tuple(rest), tuple(steps)).pieces()
            return
        for row in range(0, rows, at_once):
            yield Bytes(self.offset + row * step, (min(at_once, rows - row), *rest), self.strides)

    def within(self, data: Any, start: int = 0) -> Any:
        """As a view of `data`, which holds the allocation's bytes from `start` on."""
        if is_array(data):
            return type(data)(self.shape, data.dtype, data, self.offset - start, self.strides)
        return data.as_strided(self.shape, self.strides, self.offset - start)


def are_equal(first: Any, second: Any) -> bool:
    if is_array(first):
        return bool((first == second).all())
    return bool(first.equal(second.to(first.device)))


def assign(destination: Any, source: Any) -> None:
    if is_array(destination):
        destination[...] = source
    else:
        destination.copy_(source)


@dataclasses.dataclass(frozen=True)
class Allocation:
    address: int
    size: int
    #: "cpu", or PyTorch's name for a GPU.
    device: str
    data: Any = dataclasses.field(compare=False)
    #: Keeps the memory alive.
    owner: Any = dataclasses.field(compare=False, default=None)

    def overlaps(self, other: "Allocation") -> bool:
        return (
            self.address < other.address + other.size and other.address < self.address + self.size
        )


@dataclasses.dataclass(frozen=True)
class View:
    """The elements of a tensor, an array or a descriptor."""

    allocation: Allocation
    elements: Bytes
    is_writable: bool = True


def _elements_of_array(array: Any, address: int) -> Bytes:
    return Bytes.of(array.ctypes.data - address, array.shape, array.strides, array.itemsize)


def _view_of_array(array: Any) -> View:
    numpy, whole = sys.modules["numpy"], _elements_of_array(array, 0)
    low, high, base = whole.offset, whole.end, array.base
    # `as_strided` puts an object that is no array in between.
    while base is not None:
        if is_array(base) and base.size:
            whole = _elements_of_array(base, 0)
            low, high = min(low, whole.offset), max(high, whole.end)
        elif is_tensor(base):
            storage = base.untyped_storage()
            low, high = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        elif isinstance(base, bytearray | mmap.mmap) and len(base):
            low = numpy.frombuffer(base, numpy.uint8).ctypes.data
            high = low + len(base)
        base = base.obj if isinstance(base, memoryview) else getattr(base, "base", None)
    data = numpy.frombuffer((ctypes.c_uint8 * (high - low)).from_address(low), numpy.uint8)
    allocation = Allocation(low, high - low, "cpu", data, array)
    return View(allocation, _elements_of_array(array, low), array.flags.writeable)


def _view_of_tensor(tensor: Any) -> View | None:
    torch, size = sys.modules["torch"], tensor.element_size()
    try:
        storage = tensor.untyped_storage()
        start, offset = storage.data_ptr(), tensor.data_ptr() - storage.data_ptr()
        strides = [step * size for step in tensor.stride()]
    except RuntimeError:  # It is sparse, or stands for other tensors.
        return None
    data = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    allocation = Allocation(start, storage.nbytes(), str(storage.device), data)
    return View(allocation, Bytes.of(offset, tensor.shape, strides, size))


def _is_wrapper(value: Any) -> bool:
    """A descriptor, or a `triton.reinterpret`."""
    is_kind = hasattr(value, "block_shape") or type(value).__name__ == "TensorWrapper"
    return is_kind and hasattr(value, "base")


def _view_of_foreign(value: Any) -> View | None:
    """An object that has a `data_ptr`, and says in a standard way what it holds."""
    if hasattr(value, "__cuda_array_interface__") and "torch" in sys.modules:
        held = sys.modules["torch"].as_tensor(value)
    elif hasattr(value, "__array_interface__") and "numpy" in sys.modules:
        held = sys.modules["numpy"].asarray(value)
    else:
        return None
    view = view_of(held)
    is_same = view and 0 <= value.data_ptr() - view.allocation.address <= view.allocation.size
    return view if is_same else None


def is_memory(value: Any) -> bool:
    return is_array(value) or hasattr(value, "data_ptr") or _is_wrapper(value)


def view_of(value: Any) -> View | None:
    """None if it is no memory, or if there is no telling how much."""
    if is_array(value):
        view: View | None = _view_of_array(value)
    elif is_tensor(value):
        view = _view_of_tensor(value)
    elif _is_wrapper(value):
        view = view_of(value.base)
    else:
        view = _view_of_foreign(value) if hasattr(value, "data_ptr") else None
    if view and _is_wrapper(value) and hasattr(value, "block_shape"):
        base = value.base
        size = base.itemsize if is_array(base) else base.element_size()
        start = base.ctypes.data if is_array(base) else base.data_ptr()
        strides = [int(step) * size for step in value.strides]
        elements = Bytes.of(start - view.allocation.address, value.shape, strides, size)
        view = dataclasses.replace(view, elements=elements)
    if view and view.elements.end > view.allocation.size:
        low = min(view.elements.offset, view.allocation.size)
        view = dataclasses.replace(view, elements=Bytes.between(low, view.allocation.size))
    return view


def moved(value: Any, allocation: Allocation, data: Any) -> Any:
    """The argument, or, if it lies in the allocation, the same view of `data`."""
    if isinstance(value, tuple):
        items = [moved(item, allocation, data) for item in value]
        if all(new is old for new, old in zip(items, value)):
            return value
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if not (view := view_of(value)) or view.allocation != allocation:
        return value
    if _is_wrapper(value):
        value = copy.copy(value)
        value.base = moved(value.base, allocation, data)
        return value
    if is_array(value):
        offset = value.ctypes.data - allocation.address
        buffer = data if is_array(data) else data.numpy()
        return sys.modules["numpy"].ndarray(value.shape, value.dtype, buffer, offset, value.strides)
    if not is_tensor(value):
        raise TypeError(f"cannot make another {type(value).__name__}")
    torch = sys.modules["torch"]
    geometry = value.storage_offset(), value.shape, value.stride()
    empty = torch.empty(0, dtype=value.dtype, device=value.device)
    held = torch.from_numpy(data) if is_array(data) else data
    return empty.set_(held.untyped_storage(), *geometry)
