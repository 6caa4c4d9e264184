"""Finds the tensors whose addresses a launch passes as numbers, as in a table of pointers."""

import bisect
import gc
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ._memory import View, is_array, is_tensor, view_of

#: A larger tensor of 64-bit integers is taken for data.
_LONGEST_TABLE = 1 << 22


def _mapped_memory() -> list[tuple[int, int]]:
    """Where data can be. A GPU's addresses are reserved here too."""
    lines = [line.split() for line in Path("/proc/self/maps").read_text("latin-1").splitlines()]
    ranges = (it[0].split("-") for it in lines if it[1][1] == "w" or it[1].startswith("---"))
    return [(int(low, 16), int(high, 16)) for low, high in ranges]


def _numbers_in(value: Any) -> list[int]:
    if isinstance(value, int):
        return [value]
    if not is_array(value) and not is_tensor(value):
        return [int(value)] if hasattr(value, "__index__") else []
    if "int64" not in str(value.dtype) or value.nbytes > 8 * _LONGEST_TABLE:
        return []
    numbers: list[int] = value.reshape(-1).tolist()
    return numbers


def _live_memory() -> Iterator[Any]:
    """The collector tracks no array, nor a tuple or a dictionary that holds only arrays."""
    seen: set[int] = set()
    found = gc.get_objects()
    # By the type, since asking a proxy for its class can run anything.
    modules = sys.modules.get("torch"), sys.modules.get("numpy")
    kinds = tuple(getattr(it, name) for it, name in zip(modules, ("Tensor", "ndarray")) if it)
    yield from (each for each in found if issubclass(type(each), kinds))
    while found:
        untracked = {id(it): it for it in gc.get_referents(*found) if not gc.is_tracked(it)}
        fresh = [each for key, each in untracked.items() if key not in seen]
        seen.update(untracked)
        yield from (each for each in fresh if issubclass(type(each), kinds))
        found = [each for each in fresh if type(each) in (tuple, dict)]


def _span(value: Any) -> tuple[int, int]:
    if is_array(value):
        start, strides, size = value.ctypes.data, value.strides, value.itemsize
    elif type(value).__torch_dispatch__ is sys.modules["torch"].Tensor.__torch_dispatch__:
        try:
            size = value.element_size()
            start, strides = value.data_ptr(), [step * size for step in value.stride()]
        except Exception:  # It is sparse, or of a subclass, such as a lazy module's parameter.
            return 0, 0
    else:
        return 0, 0
    if 0 in value.shape:
        return 0, 0
    reach = [(count - 1) * step for count, step in zip(value.shape, strides)]
    return start + sum(min(it, 0) for it in reach), start + sum(max(it, 0) for it in reach) + size


def views_behind(arguments: Iterable[Any]) -> list[View] | None:
    """The tensors that the arguments' numbers point into, and those that theirs do in turn.

    None if something looks like an address and is in no live tensor that can be copied.
    """
    mapped = _mapped_memory()
    live: list[tuple[int, int, Any]] = []

    def is_address(number: int) -> bool:
        place = bisect.bisect(mapped, (number, 2**64)) - 1
        return place >= 0 and number < mapped[place][1]

    found: dict[int, Any] = {}
    unread = list(arguments)
    while unread:
        addresses = sorted({it for each in unread for it in _numbers_in(each) if is_address(it)})
        unread, explained = [], set()
        if addresses and not live:
            live = [(*_span(each), each) for each in _live_memory()]
        for low, high, value in live:
            inside = addresses[
                bisect.bisect_left(addresses, low) : bisect.bisect_left(addresses, high)
            ]
            explained.update(inside)
            if inside and id(value) not in found:
                found[id(value)] = value
                unread.append(value)
        if len(explained) < len(addresses):
            return None
    views = [view for view in map(view_of, found.values()) if view]
    return views if len(views) == len(found) else None
