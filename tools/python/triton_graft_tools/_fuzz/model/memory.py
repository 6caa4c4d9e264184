"""The model's memory, which refuses any access whose outcome depends on the order of threads."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._portable.trace import Record
from ..case import BOOL, Case, bits, is_float, is_pointer
from ..harness import random_values
from .values import Rules, Value, block, broadcast, exact, require, require_exact_sum, rounded

MAX_LENGTH = 1 << 19
#: A pointer is its buffer's number times this, plus an offset.
_SPACING = 1 << 40
#: Each access has a time, which is its program's number times this, plus the barriers so far.
_PROGRAM = 1 << 16
_ATOMICS = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


class Buffer:
    """It grows to hold whatever the kernel touches."""

    def __init__(self, description: Record) -> None:
        self.dtype: str = description["dtype"]
        self._description = {k: v for k, v in description.items() if k != "dtype"}
        self.length = 1
        self.before = self.now = np.zeros(0, np.float64 if is_float(self.dtype) else np.int64)
        #: For each element, the time of its first and last read and last write, or -1.
        self.first_read = self.last_read = self.written = np.zeros(0, np.int32)
        #: 1 where an element was last written as part of a row that has one for each thread.
        self.row = self.written
        #: The atomic operation that programs share it by. Nothing else may touch it then.
        self.shared_by = ""
        self.is_used = self.is_written = False
        self.magnitudes = 0.0

    def reach(self, length: int) -> None:
        require(length <= MAX_LENGTH, "a buffer of moderate size")
        self.length = max(self.length, length)
        if (known := len(self.now)) < self.length:
            size = 1 << (self.length - 1).bit_length()
            values = random_values(size, **self._description)
            self.before = rounded(values, self.dtype) if is_float(self.dtype) else values
            self.now = np.concatenate([self.now, self.before[known:]])
            for name in ("first_read", "last_read", "written", "row"):
                more = np.full(size - known, -1, np.int32)
                setattr(self, name, np.concatenate([getattr(self, name), more]))


@dataclasses.dataclass(frozen=True)
class Descriptor:
    base: Value
    shape: Sequence[int]
    strides: Sequence[int]
    block_shape: Sequence[int]


@dataclasses.dataclass(frozen=True)
class BlockPointer(Descriptor):
    corner: Sequence[int]

    def advanced(self, steps: Sequence[Any]) -> "BlockPointer":
        moved = [at + step for at, step in zip(self.corner, _integers(steps), strict=True)]
        return dataclasses.replace(self, corner=moved)


def _integers(values: Sequence[Any]) -> list[int]:
    return [block(each, "int32").array.item() for each in values]


class Memory:
    def __init__(self, case: Case) -> None:
        self.buffers = {name: Buffer(each) for name, each in case.buffers.items()}
        self._numbered = list(self.buffers.values())
        self._threads, self._is_one_cta = case.threads, case.options.get("num_ctas", 1) == 1
        self._time = 0

    def pointer(self, name: str) -> Value:
        address = np.asarray(list(self.buffers).index(name) * _SPACING + _SPACING // 2)
        return Value(address, "*" + self.buffers[name].dtype)

    def start_program(self, number: int) -> None:
        self._time = number * _PROGRAM

    def debug_barrier(self) -> None:
        # It holds back only the threads of one CTA.
        self._time += Rules.is_live and self._is_one_cta

    def _places(self, pointers: Any, mask: Any) -> list[tuple[Buffer, Any, Any]]:
        """For each buffer, which elements of the block touch it, and at what offsets."""
        require(isinstance(pointers, Value) and is_pointer(pointers.dtype), "pointers")
        is_on = self._spread(True if mask is None else mask, BOOL, pointers) != 0
        numbers, offsets = np.divmod(pointers.array, _SPACING)
        offsets = np.asarray(offsets - _SPACING // 2)
        places = []
        for number in range(numbers.min(), numbers.max() + 1) if Rules.is_live else ():
            buffer, chosen = self._numbered[number], np.asarray(is_on & (numbers == number))
            # What a mask hides is in the buffer too, so that a store there would be seen.
            buffer.reach(int(offsets[numbers == number].max(initial=0)) + 1)
            require(offsets[chosen] >= 0, "no access before a buffer")
            places.append((buffer, chosen, offsets[chosen]))
        return places

    @staticmethod
    def _spread(value: Any, dtype: str, pointers: Value) -> Any:
        array = broadcast(block(value, dtype), pointers)[0]
        require(array.shape == pointers.shape, "an operand no larger than the pointers")
        return array

    def _is_row(self, pointers: Value, mask: Any) -> bool:
        """Whether each thread has one element, which is the same in any such access."""
        array, threads = pointers.array, self._threads
        if mask is not None or array.shape != (threads,) or not self._is_one_cta:
            return False
        return bool(array[0] % threads == 0 and (np.diff(array) == 1).all())

    def _require_past(self, times: Any, is_own: Any = False) -> None:
        is_earlier = (times // _PROGRAM == self._time // _PROGRAM) & ((times < self._time) | is_own)
        require((times < 0) | is_earlier, "no race")

    def _read(self, buffer: Buffer, offsets: Any, is_row: bool = False) -> Any:
        require(not buffer.shared_by, "no race with an atomic")
        buffer.is_used = True
        if buffer.is_written:
            self._require_past(buffer.written[offsets], (buffer.row[offsets] == 1) & is_row)
        buffer.last_read[offsets] = self._time
        buffer.first_read[offsets[buffer.first_read[offsets] < 0]] = self._time
        return buffer.now[offsets]

    def _write(self, buffer: Buffer, offsets: Any, values: Any, is_row: bool = False) -> None:
        require(not buffer.shared_by, "no race with an atomic")
        buffer.is_used = buffer.is_written = True
        for times in (buffer.written, buffer.first_read, buffer.last_read):
            self._require_past(times[offsets])
        require(np.diff(np.sort(offsets)) > 0, "one store for each address")
        buffer.now[offsets], buffer.written[offsets] = values, self._time
        buffer.row[offsets] = is_row

    def load(self, pointers: Any, mask: Any = None, other: Any = None, **hints: Any) -> Value:
        require((mask is None) == (other is None), "a value for what is masked")
        places, dtype = self._places(pointers, mask), pointers.dtype[1:]
        array = self._spread(0 if other is None else other, dtype, pointers).copy()
        for buffer, chosen, offsets in places:
            array[chosen] = self._read(buffer, offsets, self._is_row(pointers, mask))
        is_signed = not isinstance(other, Value) and not any(x[0].is_written for x in places)
        return Value(array, dtype, has_signed_zeros=is_signed)

    def store(self, pointers: Any, value: Any, mask: Any = None, **hints: Any) -> None:
        places = self._places(pointers, mask)
        array = self._spread(value, pointers.dtype[1:], pointers)
        for buffer, chosen, offsets in places:
            self._write(buffer, offsets, array[chosen], self._is_row(pointers, mask))

    def combine(self, kind: str, pointers: Any, value: Any, mask: Any = None, **hints: Any) -> None:
        """An atomic whose result is not used. Any number of them may meet at an address."""
        places = self._places(pointers, mask)
        array = self._spread(value, pointers.dtype[1:], pointers)
        for buffer, chosen, offsets in places:
            require(buffer.shared_by in ("", kind) and not buffer.is_used, "one kind of atomic")
            buffer.shared_by, buffer.is_written = kind, True
            require(np.isfinite(array), "finite operands")
            if kind == "add" and len(offsets):
                buffer.magnitudes += np.bincount(offsets, abs(array[chosen])).max()
                require_exact_sum(
                    array, buffer.magnitudes + np.abs(buffer.before).max(), buffer.dtype
                )
            _ATOMICS[kind].at(buffer.now, offsets, array[chosen])

    def exchange(self, kind: str, pointers: Any, *operands: Any, **hints: Any) -> Value:
        """An atomic whose result is used. It must have its addresses to itself."""
        require("mask" not in hints and len(operands) == 1 + (kind == "cas"), "no mask")
        places, dtype = self._places(pointers, None), pointers.dtype[1:]
        arrays = [self._spread(each, dtype, pointers) for each in operands]
        require(kind != "cas" or all(x.shape == pointers.shape for x in operands), "one shape")
        old = np.zeros_like(arrays[0])
        for buffer, chosen, offsets in places:
            old[chosen] = buffer.now[offsets]
            if kind == "cas":
                # It compares bits.
                is_sure = (arrays[0] != 0) | (old != 0) | (not is_float(dtype))
                require(is_sure, "no comparison of zeros")
                new = np.where(old == arrays[0], arrays[1], old)
            else:
                new = arrays[0] if kind == "xchg" else _ATOMICS[kind](old, arrays[0])
            self._write(buffer, offsets, exact(new, dtype).array[chosen])
        return Value(old, dtype)

    def make_tensor_descriptor(
        self, base: Value, shape: Sequence[Any], strides: Sequence[Any], block_shape: Sequence[int]
    ) -> Descriptor:
        shape, strides = _integers(shape), _integers(strides)
        require(is_pointer(base.dtype) and not base.shape, "a pointer")
        require(len(shape) == len(strides) == len(block_shape), "sizes for each axis")
        unit = 128 // bits(base.dtype[1:])
        require(block_shape[-1] >= unit, "rows of 16 bytes or more")
        aligned = np.array([base.array, *strides[:-1]]) % unit == 0
        Rules.require(aligned.all() and strides[-1] == 1 and min(shape) >= 0, "aligned rows")
        spans = np.multiply(shape, strides)
        Rules.require(spans[1:] <= strides[:-1], "rows that do not overlap")
        self._places(base.holding(base.array + max(spans[0], 1) - 1), False)
        return Descriptor(base, shape, strides, block_shape)

    @staticmethod
    def make_block_ptr(
        base: Value,
        shape: Sequence[Any],
        strides: Sequence[Any],
        corner: Sequence[Any],
        block_shape: Sequence[int],
        order: Sequence[int],
    ) -> BlockPointer:
        require(is_pointer(base.dtype) and not base.shape, "a pointer")
        require(sorted(order) == list(range(len(block_shape))), "each axis once")
        require(len(shape) == len(strides) == len(order), "sizes for each axis")
        return BlockPointer(
            base, _integers(shape), _integers(strides), block_shape, _integers(corner)
        )

    def tile(self, descriptor: Descriptor, corner: Sequence[Any]) -> tuple[Value, Value]:
        """The pointers and the mask that an access to a tile stands for."""
        starts = _integers(corner)
        require(len(starts) == len(descriptor.shape), "an offset for each axis")
        unit = 128 // bits(descriptor.base.dtype[1:])
        is_aligned = starts[-1] % unit == 0
        Rules.require(is_aligned or isinstance(descriptor, BlockPointer), "an aligned corner")
        axes = np.ix_(*(x + np.arange(size) for x, size in zip(starts, descriptor.block_shape)))
        offsets = sum(axis * stride for axis, stride in zip(axes, descriptor.strides))
        outside = sum((axis < 0) | (axis >= size) for axis, size in zip(axes, descriptor.shape))
        return descriptor.base.holding(descriptor.base.array + offsets), exact(outside == 0, BOOL)
