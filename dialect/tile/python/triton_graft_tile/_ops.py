"""The functions that kernels call. Each emits an op of the `tile` dialect."""

import builtins
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import triton.language as tl

import triton_graft
from triton_graft.language import Builder, builtin, extend_indexing

extension = triton_graft.register(
    "tile", __name__, plugin=Path(__file__).with_name("libtile.so"), before="errata"
)
extension.add_pass("tile-lower", at="source")

_WHOLE = builtins.slice(None)


def _shape(x: Any) -> list[int]:
    if not isinstance(x, tl.tensor) or not x.type.is_block():
        raise TypeError(f"expected a block, not {getattr(x, 'type', x)}")
    return [int(getattr(extent, "value", extent)) for extent in x.shape]


def _constant(name: str, value: Any) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer known at compile time")
    return value


def _axis(x: Any, axis: Any) -> int:
    rank = len(_shape(x))
    if not -rank <= _constant("the axis", axis) < rank:
        raise ValueError(f"axis {axis} is out of range for a block of {rank} dimensions")
    return int(axis % rank)


def _resized(x: Any, axis: int, size: int) -> Any:
    if size < 1 or size & (size - 1):
        raise ValueError(
            f"the result would have {size} elements along axis {axis}; Triton needs a power of two"
        )
    shape = _shape(x)
    shape[axis] = size
    return tl.block_type(x.dtype, shape)


def _position(b: Builder, name: str, value: Any) -> Any:
    """As a signed scalar, so that the dialect needs no signedness."""
    value = b.tensor(value)
    if value.type.is_block() or not value.dtype.is_int():
        raise TypeError(f"{name} must be an integer scalar, not {value.type}")
    return value if value.dtype.is_int_signed() else b.call(tl.cast, value, tl.int64)


def _check_fits(x: Any, axis: int, start: Any, size: int) -> None:
    extent = _shape(x)[axis]
    first = start if isinstance(start, int) else 0
    if not 0 <= first <= extent - size:
        raise ValueError(f"{size} elements from {first} do not fit the {extent} along axis {axis}")


def _emit(b: Builder, name: str, operands: Sequence[Any], result: Any, **attributes: int) -> Any:
    return b.op(extension, f"tile.{name}", operands, [result], attributes)[0]


def _slice(b: Builder, x: Any, axis: int, start: Any, size: int, stride: int = 1) -> Any:
    result = _resized(x, axis, size)
    if isinstance(start, int):
        return _emit(b, "slice", [x], result, axis=axis, start=start, stride=stride)
    operands = [x, _position(b, "the start", start)]
    return _emit(b, "slice", operands, result, axis=axis, start=0, stride=1)


def _update(b: Builder, x: Any, part: Any, start: Any, axis: int) -> Any:
    if len(_shape(part)) != len(_shape(x)) or part.dtype != x.dtype:
        raise TypeError(f"cannot put {part.type} into {x.type}")
    _check_fits(x, axis, start, _shape(part)[axis])
    return _emit(b, "update", [x, part, _position(b, "the start", start)], x.type, axis=axis)


@builtin
def slice(b: Builder, x: Any, start: Any, size: int, axis: int = 0) -> Any:
    """`size` elements from `start`. A run-time start is clamped so that they lie inside `x`."""
    axis = _axis(x, axis)
    _check_fits(x, axis, start, _constant("the size", size))
    return _slice(b, x, axis, start, size)


@builtin
def update(b: Builder, x: Any, part: Any, start: Any, axis: int = 0) -> Any:
    """`x` with `part` in place from `start` on. A run-time start is clamped, as in `slice`."""
    return _update(b, x, part, start, _axis(x, axis))


@builtin
def concat(b: Builder, parts: Sequence[Any], axis: int = 0) -> Any:
    """A list or tuple of blocks, end to end."""
    if not isinstance(parts, tuple) or not parts:
        raise TypeError("concat takes a list or tuple of blocks")
    axis = _axis(parts[0], axis)
    for part in parts:
        if len(_shape(part)) != len(_shape(parts[0])) or part.dtype != parts[0].dtype:
            raise TypeError(f"cannot concatenate {parts[0].type} and {part.type}")
    result = _resized(parts[0], axis, sum(_shape(part)[axis] for part in parts))
    return _emit(b, "concat", parts, result, axis=axis)


@builtin
def pad(b: Builder, x: Any, before: int, after: int, axis: int = 0, value: Any = 0) -> Any:
    """`x` with `before` copies of the scalar `value` ahead of it and `after` behind."""
    axis = _axis(x, axis)
    if min(_constant("before", before), _constant("after", after)) < 0:
        raise ValueError("padding cannot be negative")
    result = _resized(x, axis, before + _shape(x)[axis] + after)
    filler = b.call(tl.full, list(result.shape), value, x.dtype)
    return _update(b, filler, x, before, axis)


@builtin
def roll(b: Builder, x: Any, shift: Any, axis: int = 0) -> Any:
    """Moves element `i` to `i + shift`, around the end. The shift may be known only at run time."""
    return _emit(b, "roll", [x, _position(b, "the shift", shift)], x.type, axis=_axis(x, axis))


def _is_whole(index: Any) -> bool:
    return isinstance(index, builtins.slice) and all(
        bound is None for bound in (index.start, index.stop, index.step)
    )


def _take(b: Builder, x: Any, axis: int, index: Any) -> Any:
    extent = _shape(x)[axis]
    if isinstance(index, builtins.slice):
        for bound in (index.start, index.stop, index.step):
            if bound is not None:
                _constant("a bound of x[a:b], unlike the start of tile.slice,", bound)
        picked = range(extent)[index]
        return _slice(b, x, axis, picked.start, len(picked), picked.step if picked[1:] else 1)
    if not -extent <= _constant("an index, unlike the start of tile.slice,", index) < extent:
        raise IndexError(f"index {index} is out of range for the {extent} along axis {axis}")
    return _slice(b, x, axis, index % extent, 1)


def _index(b: Builder, x: Any, indices: tuple[Any, ...]) -> Any:
    if all(index is None or _is_whole(index) for index in indices):
        return NotImplemented
    rank = len(_shape(x))
    used = sum(index is not None and index is not Ellipsis for index in indices)
    if used > rank or sum(index is Ellipsis for index in indices) > 1:
        raise IndexError(f"too many indices for a block of {rank} dimensions")
    if not any(index is Ellipsis for index in indices):
        indices += (Ellipsis,)
    shape, axis = [], 0
    for given in indices:
        for index in [_WHOLE] * (rank - used) if given is Ellipsis else [given]:
            if index is None:
                shape.append(1)
                continue
            if not _is_whole(index):
                x = _take(b, x, axis, index)
            if isinstance(index, builtins.slice):
                shape.append(_shape(x)[axis])
            axis += 1
    if not shape:
        return _emit(b, "item", [x], x.dtype)
    return x if shape == _shape(x) else b.call(tl.reshape, x, shape)


@extension.patcher
def _extend(patch: triton_graft.Patch) -> None:
    extend_indexing(patch, _index)
