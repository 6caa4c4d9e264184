"""The model's blocks, and the rules that keep their values exact."""

import dataclasses
from typing import Any

import ml_dtypes
import numpy as np

from ..case import BOOL, TYPES, bits, is_float, is_fp8, is_pointer

MAX_ELEMENTS = 1 << 17


class Illegal(Exception):
    """The kernel breaks a rule of Triton's, or has more than one right result."""


def require(condition: Any, rule: str) -> None:
    if not (condition.all() if isinstance(condition, np.ndarray) else condition):
        raise Illegal(rule)


class Rules:
    """Code that never runs must have the right types, but its values do not matter."""

    is_live = True

    @classmethod
    def require(cls, condition: Any, rule: str) -> None:
        if cls.is_live:
            require(condition, rule)


@dataclasses.dataclass(frozen=True)
class Value:
    """Floats are held as float64, and all else as int64."""

    array: Any
    dtype: str
    #: False if the sign of a zero may depend on the order of operations.
    has_signed_zeros: bool = False
    #: False if releases of Triton give it different types, so that only a cast may take it.
    is_settled: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def holding(self, array: Any) -> "Value":
        require(all(size and not size & (size - 1) for size in array.shape), "a power of two")
        require(array.size <= MAX_ELEMENTS, "a block of moderate size")
        return Value(np.asarray(array), self.dtype, self.has_signed_zeros)

    def promoted_if(self, condition: bool) -> "Value":
        return dataclasses.replace(self, is_settled=not condition)


def numpy_type(dtype: str) -> Any:
    name = TYPES[dtype][0]
    return np.dtype(getattr(ml_dtypes, name, name))


def is_signed(dtype: str) -> bool:
    return not dtype.startswith("u") and dtype != BOOL


def limits(dtype: str) -> tuple[int, int]:
    """A range in which the type has every whole number."""
    if is_float(dtype):
        most = 2 << ml_dtypes.finfo(numpy_type(dtype)).nmant
        return -most, most
    # Products of int64 are checked in float64, which must hold them.
    width = min(bits(dtype), 53)
    return (-(1 << width - 1), (1 << width - 1) - 1) if is_signed(dtype) else (0, (1 << width) - 1)


def fits(array: Any, dtype: str) -> bool:
    low, high = limits(dtype)
    return bool(low <= array.min() and array.max() <= high)


def rounded(array: Any, dtype: str) -> Any:
    return np.asarray(array).astype(numpy_type(dtype)).astype(np.float64)


def exact(array: Any, dtype: str) -> Value:
    """The result of arithmetic, which must neither round nor overflow."""
    array = np.asarray(array, np.float64 if is_float(dtype) else np.int64)
    if is_float(dtype):
        Rules.require(rounded(array, dtype) == array, "no rounding, and no NaN")
    else:
        Rules.require(fits(array, dtype), "no overflow")
    return Value(array, dtype)


def wrapped(array: Any, dtype: str) -> Value:
    """Narrow and unsigned integers wrap. Programs do not rely on that for the others."""
    if is_float(dtype) or dtype in ("int32", "int64", BOOL):
        return exact(array, dtype)
    return Value(np.asarray(array).astype(numpy_type(dtype)).astype(np.int64), dtype)


def require_exact_sum(terms: Any, magnitude: Any, dtype: str) -> None:
    """Whole numbers whose `magnitude`, the sum of their sizes, fits can be added in any order."""
    Rules.require(terms == np.trunc(terms), "sums of whole numbers")
    Rules.require(fits(np.asarray(magnitude), dtype), "sums that are exact in any order")


def block(value: Any, dtype: str = "") -> Value:
    """A number of Python's takes the type `dtype`, or else the one that Triton gives it."""
    if isinstance(value, Value):
        require(value.is_settled, "a cast of a value whose type depends on the release")
        require(value.dtype == (dtype or value.dtype), "operands of one type")
        return value
    require(type(value) in (int, float, bool), "a number")
    dtype = dtype or {int: "int32", float: "float32", bool: BOOL}[type(value)]
    require(not is_pointer(dtype) and (is_float(dtype) or isinstance(value, int)), "an integer")
    require(isinstance(value, bool) == (dtype == BOOL), "a truth value for a mask only")
    require(is_float(dtype) or fits(np.asarray(value), dtype), "a literal that fits")
    return Value(exact(value, dtype).array, dtype, has_signed_zeros=True)


def broadcast(*values: Value) -> list[Any]:
    require(len({len(each.shape) for each in values} - {0}) <= 1, "operands of one rank")
    require(np.broadcast(*(each.array for each in values)).size <= MAX_ELEMENTS, "a smaller block")
    return list(np.broadcast_arrays(*(each.array for each in values)))


def alike(left: Any, right: Any) -> tuple[Value, Value]:
    dtype = block(left if isinstance(left, Value) else right).dtype
    return block(left, dtype), block(right, dtype)


def _reinterpreted(value: Value, dtype: str) -> Value:
    require(bits(value.dtype) == bits(dtype) and value.is_settled, "a bitcast between equal widths")
    Rules.require(not np.isnan(value.array).any(), "no bits of a NaN")
    if is_float(value.dtype) and not value.has_signed_zeros:
        Rules.require(value.array != 0, "no bits of a zero whose sign is open")
    array = value.array.astype(numpy_type(value.dtype)).view(numpy_type(dtype))
    return Value(array.astype(np.float64 if is_float(dtype) else np.int64), dtype, True)


def cast(value: Value, dtype: str, bitcast: bool = False) -> Value:
    require(not is_pointer(value.dtype), "no cast of a pointer")
    array, types = value.array, (value.dtype, dtype)
    if bitcast:
        return _reinterpreted(value, dtype)
    require(all(map(is_float, types)) or not any(map(is_fp8, types)), "fp8 to and from floats")
    if dtype == BOOL:
        return exact(array != 0, BOOL)
    if not is_float(dtype):
        if is_float(value.dtype):
            Rules.require(fits(np.trunc(array), dtype), "a float in the integer's range")
            return exact(np.trunc(array), dtype)
        return Value(array.astype(numpy_type(dtype)).astype(np.int64), dtype)
    if not is_float(value.dtype):
        return exact(array, dtype)
    # A GPU saturates on the way to fp8, and NumPy does not.
    is_special = ~np.isfinite(array) & (not is_fp8(dtype))
    is_plain = (abs(array) <= float(ml_dtypes.finfo(numpy_type(dtype)).max)) & (
        rounded(array, "float32") == array
    )
    Rules.require(is_special | is_plain, "a float that is rounded once, and stays finite")
    return Value(rounded(array, dtype), dtype, value.has_signed_zeros)
