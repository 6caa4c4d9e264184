"""Where tensors lie in memory, and which of them an address belongs to."""

import bisect
import gc
import itertools
import operator
import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

Span = tuple[int, int]


def unwrap(value: Any) -> Any:
    """The tensor inside a `triton.reinterpret`."""
    while type(value).__name__ == "TensorWrapper":
        value = value.base
    return value


def start_of(tensor: Any) -> int:
    if hasattr(tensor, "data_ptr"):
        return operator.index(tensor.data_ptr())
    if hasattr(tensor, "ctypes"):
        return operator.index(tensor.ctypes.data)
    raise TypeError(f"expected a tensor, an array or an address, not {type(tensor).__name__}")


def geometry_of(value: Any) -> tuple[int, ...]:
    """The element size, then each axis's size and stride in bytes; empty if unknown."""
    value = unwrap(value)
    if hasattr(value, "element_size") and hasattr(value, "stride"):
        size = value.element_size()
        strides = [stride * size for stride in value.stride()]
    elif hasattr(value, "itemsize") and hasattr(value, "strides"):
        size, strides = value.itemsize, value.strides
    else:
        return ()
    return (size, *(n for axis in zip(value.shape, strides, strict=True) for n in axis))


def reach_of(value: Any) -> tuple[int, ...]:
    """As `geometry_of`, for the memory that a kernel may reach through the tensor.

    Libraries zero a stride of a view for the kernel to add that axis's offset by itself.
    """
    geometry, tensor = geometry_of(value), unwrap(value)
    if 0 not in geometry[2::2] or 0 in geometry[1::2] or not hasattr(tensor, "untyped_storage"):
        return geometry
    size = geometry[0]
    return size, (_allocation_of(tensor)[1] - start_of(tensor)) // size, size


def _span_of(tensor: Any) -> Span:
    """From its lowest byte to the end of its highest."""
    size, *axes = geometry_of(tensor)
    reaches = [(length - 1) * stride for length, stride in zip(axes[::2], axes[1::2])]
    start = start_of(tensor)
    if 0 in axes[::2]:
        return start, start
    return start + sum(r for r in reaches if r < 0), start + sum(r for r in reaches if r > 0) + size


def _allocation_of(tensor: Any) -> Span:
    if hasattr(tensor, "untyped_storage"):
        storage = tensor.untyped_storage()
        return storage.data_ptr(), storage.data_ptr() + storage.nbytes()
    while hasattr(tensor.base, "strides") and hasattr(tensor.base, "ctypes"):
        tensor = tensor.base
    return _span_of(tensor)


def _all_torch_tensors() -> list[Any]:
    if not (torch := sys.modules.get("torch")):
        return []
    plain = (torch.Tensor, torch.nn.Parameter)
    return [each for each in gc.get_objects() if type(each) in plain]


def _all_arrays() -> list[Any]:
    """The collector tracks neither arrays, nor containers that hold only such, nor frames."""
    if not (numpy := sys.modules.get("numpy")):
        return []
    objects = gc.get_referents(*gc.get_objects())
    frames: list[Any] = list(sys._current_frames().values())
    for frame in frames:
        objects += frame.f_locals.values()
        frames += filter(None, [frame.f_back])
    hiding = [each for each in objects if type(each) in (dict, tuple) and not gc.is_tracked(each)]
    found = itertools.chain(objects, gc.get_referents(*hiding))
    return list({id(each): each for each in found if type(each) is numpy.ndarray}.values())


class _Census:
    """The tensors that were alive when they were last counted, by their allocations."""

    def __init__(self, tensors: Iterable[Any] = ()) -> None:
        groups: dict[Span, list[weakref.ref[Any]]] = {}
        for tensor in tensors:
            try:
                groups.setdefault(_allocation_of(tensor), []).append(weakref.ref(tensor))
            except (RuntimeError, NotImplementedError):  # It is sparse, or has no memory.
                continue
        self._groups = sorted(groups.items(), key=lambda group: group[0])
        self._starts = [span[0] for span, _ in self._groups]
        # Allocations nest where one was made from another's address.
        self._reaches = list(itertools.accumulate((span[1] for span, _ in self._groups), max))

    def _around(self, address: int) -> Iterator[Any]:
        index = bisect.bisect_right(self._starts, address) - 1
        while index >= 0 and self._reaches[index] > address:
            for reference in self._groups[index][1]:
                if (tensor := reference()) is not None:
                    begin, end = _allocation_of(tensor)
                    yield from [tensor] * (begin <= address < end)
            index -= 1

    def find(self, address: int) -> tuple[Span, Any] | None:
        """The largest tensor that starts at `address`, or else the allocation that holds it."""
        around = list(self._around(address))
        choices = [(_span_of(each), each) for each in around if start_of(each) == address]
        choices = choices or [(_allocation_of(each), each) for each in around]
        return max(choices, key=lambda choice: choice[0][1] - choice[0][0], default=None)


_KINDS = (_all_torch_tensors, _all_arrays)
_censuses = [_Census() for _ in _KINDS]


def find(address: int, wanted: Span, counted: set[int]) -> tuple[Span, Any] | None:
    """The live tensor that `address` points into, with the span that the address may reach.

    Counting all tensors is slow. So an old count does if its answer holds `wanted`, and no kind
    is counted that is in `counted`, which this adds to.
    """
    for census in _censuses:
        found = census.find(address)
        if found and found[0][0] <= wanted[0] and wanted[1] <= found[0][1]:
            return found
    for kind, list_all in enumerate(_KINDS):
        if kind not in counted:
            _censuses[kind] = _Census(list_all())
            counted.add(kind)
        if found := _censuses[kind].find(address):
            return found
    return None
