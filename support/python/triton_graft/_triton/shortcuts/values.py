"""How Triton tells the values of each type apart."""

import enum
import sys
from typing import Any

import triton.language as tl
from triton.runtime import jit

from ..._model import facts

_DESCRIPTORS = "triton.tools.tensor_descriptor", "triton.experimental.gluon.nvidia.hopper"


class Kind(enum.IntEnum):
    #: As a constant, by its `repr`. As a run-time argument it is not understood.
    OTHER = 0
    #: By `dtype` and `data_ptr()`. The first is exactly PyTorch's tensor or parameter.
    TENSOR = 1
    POINTER = 2
    ARRAY = 3
    #: By its members: the `dtype` of `base`, `block_shape`, and any `layout`.
    DESCRIPTOR = 4
    TUPLE = 5
    #: By `__index__`.
    INTEGER = 6
    REAL = 7
    #: Immutable, with few instances.
    SINGLETON = 8
    #: By `value`.
    WRAPPED = 9
    #: By `cache_key`, which `hash` holds unless it is None.
    FUNCTION = 10


def _class(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, ())


def kind_of(kind: type) -> Kind:
    """For any type but `NoneType`, `bool`, `int`, `float` and `str`."""
    if hasattr(kind, "tma_desc_cpu_ptr"):
        return Kind.OTHER
    if kind in (_class("torch", "Tensor"), _class("torch.nn", "Parameter")):
        return Kind.TENSOR
    if kind in (_class(each, "TensorDescriptor") for each in _DESCRIPTORS):
        return Kind.DESCRIPTOR
    if kind is tl.dtype or issubclass(kind, (_class("torch", "dtype"), _class("numpy", "dtype"))):
        return Kind.SINGLETON
    if kind is tl.constexpr:
        return Kind.WRAPPED
    bases = {
        Kind.ARRAY: _class("numpy", "ndarray"),
        Kind.TUPLE: tuple,
        Kind.INTEGER: (int, _class("numpy", "integer")),
        Kind.REAL: (float, _class("numpy", "floating"), _class("numpy", "bool_")),
        Kind.FUNCTION: getattr(jit, "JITCallable", jit.JITFunction),
    }
    found = next((each for each, base in bases.items() if issubclass(kind, base)), None)
    if hasattr(kind, "data_ptr"):
        # Releases differ in what they take one that is both for.
        return Kind.POINTER if found is None else Kind.OTHER
    # A class with a text of its own may hold more than its items.
    is_plain = found is not Kind.TUPLE or hasattr(kind, "_fields") or not kind.__dictoffset__
    return found if found and is_plain else Kind.OTHER


def size_class(value: Any) -> int:
    """Whether a pointer's allocation is 2 GiB or more, as Graft measures it and as AMD's does."""
    own_range = hasattr(value, "ptr_range") and 2 + 2 * (value.ptr_range() >= 2**31)
    return int(bool(facts.measure(value, facts.LARGE)) + own_range)
