"""Triton's operations on blocks, in NumPy. Each function of `LANGUAGE` is its namesake in `tl`."""

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..case import BOOL, SCALED_TYPES, bits, is_float, is_fp8, is_pointer
from .values import (
    Rules,
    Value,
    alike,
    block,
    broadcast,
    cast,
    exact,
    fits,
    is_signed,
    require,
    require_exact_sum,
    wrapped,
)

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_COMBINERS: dict[str, Callable[..., Any]] = {
    "either": lambda a, b: [a | b],
    "larger": lambda a, b: [np.maximum(a, b)],
    "latest": lambda a, b: [np.where(b != 0, b, a)],
    "sum_and_least": lambda a, x, b, y: [a + b, np.minimum(x, y)],
    "segments": lambda a, x, b, y: [np.where(y != 0, b, a + b), x | y],
}
_FOUR_BIT_FLOATS = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])

LANGUAGE: dict[str, Callable[..., Any]] = {}


def _builtin(function: Callable[..., Any]) -> Callable[..., Any]:
    LANGUAGE[function.__name__.rstrip("_")] = function
    return function


def _number(value: Any, dtype: str = "") -> Value:
    result = block(value, dtype)
    require(not (is_pointer(result.dtype) or is_fp8(result.dtype)), "a type that has arithmetic")
    require(result.dtype != BOOL, "no arithmetic on a mask")
    return result


def _ordered(value: Any) -> Value:
    Rules.require(not np.isnan(_number(value).array).any(), "no NaN where order counts")
    return _number(value)


def binary(kind: ast.AST, left: Any, right: Any) -> Any:
    apply = _OPERATORS[type(kind)]
    if not isinstance(left, Value) and not isinstance(right, Value):
        require({type(left), type(right)} <= {int, float}, "numbers")
        return apply(left, right)
    if isinstance(left, Value) and is_pointer(left.dtype):
        offset = _number(right)
        require(isinstance(kind, ast.Add) and offset.dtype in ("int32", "int64"), "an offset")
        Rules.require(fits(offset.array, "int32"), "a small offset")
        return left.holding(np.add(*broadcast(left, offset)))
    left, right = alike(left, right)
    dtype, (a, b) = left.dtype, broadcast(left, right)
    is_bitwise = isinstance(kind, ast.BitAnd | ast.BitOr | ast.BitXor)
    if not (is_bitwise and dtype == BOOL):
        _number(left)
    if isinstance(kind, ast.cmpop):
        _ordered(left), _ordered(right)
        return exact(apply(a, b), BOOL)
    require(isinstance(kind, ast.Add | ast.Sub | ast.Mult) or not is_float(dtype), "integers")
    if isinstance(kind, ast.FloorDiv | ast.Mod):
        Rules.require(b != 0, "no division by zero")
        remainder = np.fmod(a, b)
        quotient = exact((a - remainder) // b, dtype)
        return quotient if isinstance(kind, ast.FloorDiv) else exact(remainder, dtype)
    if isinstance(kind, ast.LShift | ast.RShift):
        Rules.require((b >= 0) & (b < min(bits(dtype), 10)), "a short shift")
    if isinstance(kind, ast.Mult) and not is_float(dtype):
        Rules.require(fits(a.astype(np.float64) * b, "int64"), "no overflow")
    return wrapped(apply(a, b), dtype)


def unary(kind: ast.AST, operand: Any) -> Any:
    if isinstance(kind, ast.USub):
        if not isinstance(operand, Value):
            return -operand
        require(is_signed(_number(operand).dtype), "a signed type")
        negated = -operand.array
        return (
            operand.holding(negated) if is_float(operand.dtype) else wrapped(negated, operand.dtype)
        )
    require(isinstance(kind, ast.Invert) and isinstance(operand, Value), "a known operator")
    if block(operand).dtype == BOOL:
        return exact(1 - operand.array, BOOL)
    require(not is_float(_number(operand).dtype), "an integer")
    return wrapped(~operand.array, operand.dtype)


def _block(value: Any, axis: int | None = None) -> Value:
    require(isinstance(value, Value) and value.shape, "a block")
    require(axis is None or 0 <= axis < len(value.shape), "an axis of the block")
    return block(value)


@_builtin
def arange(start: int, end: int) -> Value:
    require(0 <= start < end <= start + (1 << 14), "a short range")
    return block(0).holding(np.arange(start, end))


@_builtin
def full(shape: Sequence[int], value: Any, dtype: str) -> Value:
    filler = block(value, dtype)
    require(not filler.shape, "a scalar")
    return filler.holding(np.broadcast_to(filler.array, shape))


@_builtin
def where(condition: Any, left: Any, right: Any) -> Value:
    require(isinstance(left, Value) or isinstance(right, Value), "an operand that has a type")
    left, right = alike(left, right)
    array = np.where(*broadcast(block(condition, BOOL), left, right))
    return Value(array, left.dtype, left.has_signed_zeros and right.has_signed_zeros)


def _extreme(choose: Any, left: Any, right: Any, propagate_nan: str = "") -> Value:
    left, right = _ordered(left), _ordered(right)
    result = exact(choose(*broadcast(*alike(left, right))), left.dtype)
    return result.promoted_if(left.dtype == "bfloat16")


@_builtin
def clamp(value: Any, low: float, high: float, propagate_nan: str = "") -> Value:
    require(_ordered(value).dtype == "float32" and low <= high, "floats, and bounds in order")
    return exact(np.clip(value.array, low, high), value.dtype)


@_builtin
def abs_(value: Any) -> Value:
    return exact(abs(_ordered(value).array), value.dtype)


def _whole(rounding: Any, value: Any) -> Value:
    require(_ordered(value).dtype == "float32", "floats")
    return exact(rounding(value.array), value.dtype)


@_builtin
def fma(left: Any, right: Any, addend: Any) -> Value:
    require(is_float(_number(left).dtype), "floats")
    return binary(ast.Add(), binary(ast.Mult(), left, block(right)), block(addend))


@_builtin
def assume(condition: Value) -> None:
    require(not block(condition, BOOL).shape, "a scalar")
    Rules.require(condition.array, "an assumption that holds")


@_builtin
def multiple_of(value: Value, factor: int) -> Value:
    require(not block(value, "int32").shape and isinstance(value, Value), "a scalar")
    Rules.require(value.array % factor == 0, "a hint that holds")
    return value


@_builtin
def broadcast_to(value: Any, shape: Sequence[int]) -> Value:
    require(len(block(value).shape) in (0, len(shape)), "the same rank")
    return value.holding(np.broadcast_to(value.array, shape))


@_builtin
def reshape(value: Any, shape: Sequence[int]) -> Value:
    return _block(value).holding(value.array.reshape(shape))


@_builtin
def permute(value: Any, order: Sequence[int]) -> Value:
    return _block(value).holding(value.array.transpose(order))


@_builtin
def join(left: Any, right: Any) -> Value:
    left, right = alike(_block(left), _block(right))
    return Value(np.stack([left.array, right.array], -1), left.dtype)


@_builtin
def interleave(left: Any, right: Any) -> Value:
    return reshape(join(left, right), [*left.shape[:-1], -1])


@_builtin
def split(value: Any) -> tuple[Value, Value]:
    require(_block(value).shape[-1] == 2, "pairs")
    return value.holding(value.array[..., 0]), value.holding(value.array[..., 1])


@_builtin
def flip(value: Any, axis: int) -> Value:
    require(_number(_block(value, axis)).shape[axis] > 1, "an axis to flip")
    return exact(np.flip(value.array, axis), value.dtype)


@_builtin
def sort(value: Any, descending: bool = False) -> Value:
    require(_block(value).shape[-1] > 1, "an axis to sort")
    array = np.sort(_ordered(value).array)
    return exact(array[..., ::-1] if descending else array, value.dtype)


@_builtin
def gather(table: Any, indices: Any, axis: int) -> Value:
    others = [np.delete(_block(each, axis).shape, axis).tolist() for each in (table, indices)]
    require(others[0] == others[1] and indices.dtype == "int32", "indices that match the table")
    size = table.shape[axis]
    Rules.require((indices.array >= 0) & (indices.array < size), "indices in the table")
    return table.holding(np.take_along_axis(table.array, indices.array % size, axis))


@_builtin
def histogram(value: Any, bins: int, mask: Any = None) -> Value:
    require(len(_block(value).shape) == 1 and not is_float(_number(value).dtype), "integers")
    Rules.require((value.array >= 0) & (value.array < bins), "values that have a bin")
    require(mask is None or block(mask, BOOL).shape == value.shape, "a mask for each value")
    counted = value.array if mask is None else value.array[mask.array != 0]
    return block(0).holding(np.bincount(counted % bins, minlength=bins))


def _reduction(fold: Any, value: Any, axis: int | None = None, keep_dims: bool = False) -> Value:
    array = _ordered(_block(value, axis)).array
    if fold is np.sum:
        require_exact_sum(array, abs(array).sum(axis), value.dtype)
    result = exact(fold(array, axis=axis, keepdims=keep_dims), value.dtype)
    return result.promoted_if(bits(value.dtype) < 32)


def _position(find: Any, value: Any, axis: int) -> Value:
    return exact(find(_ordered(_block(value, axis)).array, axis), "int32")


@_builtin
def cumsum(value: Any, axis: int, reverse: bool = False) -> Value:
    array = _ordered(_block(value, axis)).array
    require_exact_sum(array, abs(array).sum(axis), value.dtype)
    turn = functools.partial(np.flip, axis=axis if reverse else ())
    return exact(turn(turn(array).cumsum(axis)), value.dtype).promoted_if(bits(value.dtype) < 32)


@_builtin
def associative_scan(values: Any, axis: int, combiner: str, reverse: bool = False) -> Any:
    inputs = [_ordered(_block(x, axis)) for x in (values if type(values) is tuple else [values])]
    require(len({each.shape for each in inputs}) == 1, "blocks of one shape")
    if len(inputs) > 1:
        require(inputs[1].dtype == "int32", "integers in second place")
        require_exact_sum(inputs[0].array, abs(inputs[0].array).sum(axis), inputs[0].dtype)
    order = slice(None, None, -1 if reverse else 1)
    rows = [np.moveaxis(each.array, axis, 0)[order].copy() for each in inputs]
    for distance in (1 << power for power in range(len(rows[0]).bit_length() - 1)):
        earlier, later = [x[:-distance] for x in rows], [x[distance:] for x in rows]
        for row, combined in zip(rows, _COMBINERS[combiner](*earlier, *later)):
            row[distance:] = combined
    results = [exact(np.moveaxis(row[order], 0, axis), x.dtype) for row, x in zip(rows, inputs)]
    return tuple(results) if type(values) is tuple else results[0]


@_builtin
def reduce(values: Any, axis: int, combiner: str) -> Any:
    require(combiner not in ("latest", "segments"), "a combiner that commutes")
    scanned = associative_scan(values, axis, combiner)
    if type(values) is tuple:
        return tuple(each.holding(each.array.take(-1, axis)) for each in scanned)
    return scanned.holding(scanned.array.take(-1, axis))


@_builtin
def dot(
    left: Any, right: Any, acc: Any = None, input_precision: str = "", out_dtype: str = ""
) -> Value:
    left, right = alike(_block(left), _block(right))
    source, a, b = left.dtype, left.array, right.array
    require(a.ndim in (2, 3) and a.shape[:-2] == b.shape[:-2] and a.ndim == b.ndim, "matrices")
    require(min(*a.shape[-2:], *b.shape[-2:]) >= 16, "matrices of 16 by 16 or more")
    require(bits(source) > 8 or a.shape[-1] >= 32, "32 terms or more, of 8 bits")
    require(is_float(source) or source == "int8", "floats or int8")
    dtype = {"int8": "int32", "float64": "float64"}.get(source, "float32")
    require(out_dtype in ("", dtype) or source == out_dtype == "float16", "a result of its type")
    require(out_dtype or acc is None or dtype == "float32", "the accumulator's type spelled out")
    dtype = out_dtype or dtype
    a, b = a.astype(np.float64), b.astype(np.float64)
    product = a @ b
    start = np.zeros_like(product) if acc is None else block(_block(acc), dtype).array
    require(start.shape == product.shape, "an accumulator of the product's shape")
    for operand in (a, b):
        # Every precision that a float32 may be multiplied in has at least bfloat16's bits.
        require_exact_sum(operand, operand, "bfloat16")
    # Hopper's tensor cores keep few bits of a sum of fp8 products.
    room = "float16" if is_fp8(source) else dtype
    require_exact_sum(start, abs(a) @ abs(b) + abs(start), room)
    return exact(product + start, dtype)


def _unscaled(operand: Sequence[Any], is_right: bool) -> Any:
    """An operand of `dot_scaled` as plain numbers, with the terms of each sum along a row."""
    value, scale, form = operand
    array = block(_block(value), SCALED_TYPES[form]).array
    array = array.T if is_right else array
    if form == "e2m1":
        halves = np.stack([array & 15, array >> 4], -1).reshape(len(array), -1)
        array = np.where(halves & 8, -1, 1) * _FOUR_BIT_FLOATS[halves & 7]
    if scale is None:
        return array
    exponents = block(_block(scale), "uint8").array - 127
    require(form not in ("bf16", "fp16"), "scales for narrow operands only")
    require(exponents.shape == (len(array), array.shape[1] / 32), "a scale for each 32 terms")
    return array * 2.0 ** exponents.repeat(32, 1)


@_builtin
def dot_scaled(*operands: Any, acc: Any = None) -> Value:
    require(operands[1] is not None or operands[4] is not None, "a scale")
    left, right = _unscaled(operands[:3], False), _unscaled(operands[3:], True)
    require(left.shape[1] >= 64, "64 terms or more")
    # Doubled, the smallest four-bit float is a whole number.
    product = dot(exact(2 * left, "bfloat16"), exact(2 * right.T, "bfloat16"))
    product = exact(product.array / 4, "float32")
    require(acc is None or _block(acc).shape == product.shape, "an accumulator of its shape")
    return product if acc is None else binary(ast.Add(), product, acc)


LANGUAGE.update(
    zeros=lambda shape, dtype: full(shape, 0, dtype),
    trans=lambda value: permute(value, (1, 0)),
    cast=lambda value, dtype: cast(block(value), dtype),
    floor=functools.partial(_whole, np.floor),
    ceil=functools.partial(_whole, np.ceil),
    maximum=functools.partial(_extreme, np.maximum),
    minimum=functools.partial(_extreme, np.minimum),
    sum=functools.partial(_reduction, np.sum),
    max=functools.partial(_reduction, np.max),
    min=functools.partial(_reduction, np.min),
    xor_sum=functools.partial(_reduction, np.bitwise_xor.reduce),
    argmax=functools.partial(_position, np.argmax),
    argmin=functools.partial(_position, np.argmin),
)
