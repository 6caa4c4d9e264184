"""Launch facts: cheap truths about a launch's arguments, for which a kernel is compiled.

The facts of one argument are one small integer, its code, since each launch works them out.
"""

import dataclasses
import numbers
import sys
from collections.abc import Iterable
from typing import Any

NAMES = ("divisibility", "large", "overlap")

#: These bits of a code are the greatest power of two, up to 16, that divides the argument.
DIVISIBILITY = 31
MOST_DIVISIBLE = 16
#: This bit is set if a kernel may reach more through the argument than a 32-bit offset spans.
LARGE = 32
#: The code that is true of any argument.
UNKNOWN = 1 | LARGE

LARGE_BYTES = 2**31
_ANYWHERE = 0, 2**64

#: The types seen so far whose size is `untyped_storage().nbytes()`. Each launch looks here first.
tensor_types: set[type] = set()


@dataclasses.dataclass(frozen=True)
class Facts:
    """What one version of a kernel takes to be true."""

    may_overlap: bool = True
    #: A code for each of the kernel's run-time parameters, if any extension asks for them.
    codes: tuple[int, ...] = ()


def bits_of(names: Iterable[str]) -> int:
    """The bits of a code that hold these facts."""
    return sum({"divisibility": DIVISIBILITY, "large": LARGE}.get(name, 0) for name in set(names))


def implies(code: int, assumed: int) -> bool:
    """Whether a kernel that was compiled for `assumed` is right for an argument with `code`."""
    return code & DIVISIBILITY >= assumed & DIVISIBILITY and code & LARGE <= assumed & LARGE


def reach(value: Any) -> tuple[int, int]:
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
    return _ANYWHERE if base is None else reach(base)


def _size(value: Any) -> int:
    if hasattr(value, "untyped_storage"):  # A fake tensor has a size, but no address.
        return int(value.untyped_storage().nbytes())
    start, end = reach(value)
    return end - start


def measure(value: Any, bits: int) -> Any:
    """These bits of an argument's code. For a tuple, those of each item."""
    kind = type(value)
    if kind in tensor_types:
        number = value.data_ptr() if bits & DIVISIBILITY else 1
        is_large = bits & LARGE and value.untyped_storage().nbytes() >= LARGE_BYTES
    elif kind is int:
        number, is_large = value, True  # It may be an address.
    elif isinstance(value, tuple):
        return tuple([measure(item, bits) for item in value])
    elif hasattr(value, "data_ptr") or hasattr(value, "ctypes"):
        if hasattr(kind, "untyped_storage") and hasattr(kind, "data_ptr"):
            tensor_types.add(kind)
        number = 1
        if bits & DIVISIBILITY:
            number = value.data_ptr() if hasattr(value, "data_ptr") else value.ctypes.data
        is_large = bool(bits & LARGE) and _size(value) >= LARGE_BYTES
    elif isinstance(value, numbers.Integral) and type(value) is not bool:
        number, is_large = int(value), True
    else:
        return UNKNOWN & bits
    number |= MOST_DIVISIBLE
    return (number & -number | LARGE * is_large) & bits
