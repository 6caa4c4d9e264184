"""Buffers in shared memory, and views of them."""

import dataclasses
import enum
import math
from typing import Any

import triton.language as tl

from triton_graft import GraftError
from triton_graft.language import Attribute, Builder, Composite, CompositeType, builtin

from ._barriers import mbarrier
from ._emit import constant, describe, emit, pick

_FLOATS = {
    "fp8e4nv": "f8E4M3FN",
    "fp8e5": "f8E5M2",
    "fp16": "f16",
    "bf16": "bf16",
    "fp32": "f32",
    "fp64": "f64",
}


class storage_kind(enum.Enum):
    """Where a buffer lies. Only `smem` is built."""

    smem = "smem"
    tmem = "tmem"
    smemCluster = "smemCluster"


class buffered_tensor_type(CompositeType):
    """The type of a buffer, with its `shape`, `element_ty`, `num` and `storage`."""

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self.shape, self.num = value.shape, value.num
        self.numel = tl.constexpr(math.prod(value.sizes))
        self.element_ty = self.scalar = value.dtype
        self.storage = storage_kind.smem


@dataclasses.dataclass(frozen=True)
class buffered_tensor(Composite):
    """`num` tiles in shared memory, or, if `num` is 0, a view of one."""

    type_class = buffered_tensor_type

    address: tl.tensor
    dtype: tl.dtype
    #: The shape of the view before any transposition, and that of the tile that it is a part of.
    extents: tuple[int, ...]
    tile: tuple[int, ...]
    num: int = 0
    is_transposed: bool = False
    #: Whether it starts an allocation, which can then grow for another buffer that reuses it.
    is_allocation: bool = False

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.extents[::-1] if self.is_transposed else self.extents

    @property
    def shape(self) -> tl.tuple:
        """`sizes`, as a block has its shape."""
        return tl.tuple([tl.constexpr(each) for each in self.sizes])

    @property
    def nbytes(self) -> int:
        return math.prod(self.extents) * self.dtype.primitive_bitwidth // 8

    @property
    def cuts_swizzle(self) -> bool:
        """Whether it is smaller than the 8 rows of 128 bytes that may be swizzled together."""
        whole = dataclasses.replace(self, extents=self.tile)
        strip = min(self.tile[-1], 1024 // self.dtype.primitive_bitwidth)
        return _is_swizzled(whole) and (
            math.prod(self.extents[:-1]) < 8 or self.extents[-1] < strip
        )

    @property
    def view(self) -> Attribute:
        return _view(self.dtype, self.extents, self.tile, self.is_transposed)

    @builtin
    def __getitem__(self, builder: Builder, index: Any) -> "buffered_tensor":
        return _index(builder, self, index)


@dataclasses.dataclass(frozen=True)
class _Storage(Composite):
    """What `storage_alias_spec` gives."""

    address: tl.tensor
    limit: int | None

    @builtin
    def set_buffer_overlap(self, builder: Builder, *args: Any, **kwargs: Any) -> None:
        raise GraftError(
            "set_buffer_overlap is not built: buffers that reuse memory all begin at its start"
        )


def _view(dtype: Any, shape: tuple[int, ...], tile: tuple[int, ...], flip: bool) -> Attribute:
    if isinstance(dtype, tl.dtype) and dtype.is_int() and not dtype.is_bool():
        element = f"i{dtype.primitive_bitwidth}"
    elif isinstance(dtype, tl.dtype) and dtype.name in _FLOATS:
        element = _FLOATS[dtype.name]
    else:
        raise TypeError(f"a buffer holds floats, or integers of 8 bits or more, not {dtype}")
    rest = ", transposed = true" if flip else ""
    return Attribute(f"!tlx.view<{element}, {list(shape)} of {list(tile)}{rest}>")


def _shape(shape: Any) -> tuple[int, ...]:
    given = shape if isinstance(shape, tuple) else (shape,)
    extents = tuple(constant("each extent of a buffer", each) for each in given)
    if not 1 <= len(extents) <= 5 or any(each & (each - 1) for each in extents):
        raise ValueError(f"a buffer's shape must be one to five powers of two, not {extents}")
    return extents


def _check_storage(storage: Any) -> None:
    if storage == storage_kind.tmem:
        raise GraftError("tlx is not built for Blackwell's tensor memory")
    if storage != storage_kind.smem:
        raise ValueError(f"storage must be tlx.storage_kind.smem, not {storage!r}")


def _refuse_layout(layout: Any) -> None:
    if layout is not None:
        raise GraftError("tlx chooses each layout itself; leave `layout` out")


def _is_swizzled(buffer: buffered_tensor) -> bool:
    rows = math.prod(buffer.extents[:-1])
    return rows >= 8 and buffer.nbytes // rows >= 32


def _buffer(name: str, value: Any) -> buffered_tensor:
    if not isinstance(value, buffered_tensor):
        raise TypeError(f"{name} must be a buffer from tlx.local_alloc, not {describe(value)}")
    return value


def _index(builder: Builder, buffer: buffered_tensor, index: Any) -> buffered_tensor:
    if buffer.num:
        address = pick(builder, buffer.address, index, buffer.nbytes, buffer.num)
        return dataclasses.replace(buffer, address=address, num=0, is_allocation=False)
    count, rest = buffer.extents[0], buffer.extents[1:] or (1,)
    row_bytes = buffer.nbytes // math.prod(buffer.extents[:-1])
    is_one_strip = math.prod(rest[:-1]) >= 8 and row_bytes <= 128
    is_whole = buffer.extents == buffer.tile and not buffer.is_transposed
    if not is_whole or (_is_swizzled(buffer) and not is_one_strip and count > 1):
        raise ValueError(
            f"the parts of this {buffer.sizes} view do not lie one after another in shared memory, "
            "so it cannot be indexed; use local_slice, or allocate them with `num`"
        )
    address = pick(builder, buffer.address, index, buffer.nbytes // count, count)
    return buffered_tensor(address, buffer.dtype, rest, rest)


def one_buffer(builder: Builder, name: str, value: Any) -> buffered_tensor:
    buffer = _buffer(name, value)
    if buffer.num > 1:
        raise TypeError(f"{name} is {buffer.num} buffers; choose one, as in buffers[0]")
    return _index(builder, buffer, 0) if buffer.num else buffer


@builtin
def storage_alias_spec(
    builder: Builder, storage: Any = storage_kind.smem, buffer_size_bytes: Any = None
) -> _Storage:
    """Memory for several `local_alloc(reuse=...)` to share. It is as large as the largest."""
    _check_storage(storage)
    limit = None if buffer_size_bytes is None else constant("buffer_size_bytes", buffer_size_bytes)
    view = _view(tl.int8, (16,), (16,), False)
    return _Storage(emit(builder, "alloc", [], tl.int32, view=view, count=1), limit)


@builtin
def local_alloc(
    builder: Builder,
    shape: Any,
    dtype: Any,
    num: Any,
    storage: Any = storage_kind.smem,
    reuse: Any = None,
    layout: Any = None,
) -> buffered_tensor:
    """`num` tiles with undefined contents. With `reuse`, they lie where that buffer does."""
    _check_storage(storage)
    _refuse_layout(layout)
    shape, num = _shape(shape), constant("num", num)
    view = _view(dtype, shape, shape, False)
    if reuse is None:
        address = emit(builder, "alloc", [], tl.int32, view=view, count=num)
        return buffered_tensor(address, dtype, shape, shape, num, is_allocation=True)
    if isinstance(reuse, _Storage):
        limit = reuse.limit
    else:
        limit = None if _buffer("reuse", reuse).is_allocation else _whole_bytes(reuse)
    made = buffered_tensor(reuse.address, dtype, shape, shape, num, is_allocation=limit is None)
    if limit is not None and made.nbytes * num > limit:
        raise ValueError(f"this needs {made.nbytes * num} bytes, and `reuse` has {limit}")
    return made


def _whole_bytes(buffer: buffered_tensor) -> int:
    if buffer.extents != buffer.tile:
        raise ValueError("a slice cannot be reused or reinterpreted, since it may have gaps")
    return buffer.nbytes * max(buffer.num, 1)


@builtin
def local_view(builder: Builder, local_allocated_buffers: Any, buffer_idx: Any) -> Any:
    """One of an allocation's buffers or barriers, as `buffers[i]` gives."""
    if isinstance(local_allocated_buffers, mbarrier):
        return builder.call(local_allocated_buffers.__getitem__, buffer_idx)
    return _index(builder, _buffer("the first argument", local_allocated_buffers), buffer_idx)


@builtin
def local_slice(builder: Builder, buffer: Any, offset: Any, shape: Any) -> buffered_tensor:
    """The part of a matrix or vector that has `shape`, at a constant multiple of that shape."""
    whole, shape = one_buffer(builder, "buffer", buffer), _shape(shape)
    offset = tuple(constant("each offset of a slice", each, 0) for each in offset)
    if not len(offset) == len(shape) == len(whole.sizes):
        raise ValueError(
            f"a slice of a {whole.sizes} view needs an offset and a size for each axis"
        )
    if any(start + size > most for start, size, most in zip(offset, shape, whole.sizes)):
        raise ValueError(f"a slice of {shape} at {offset} goes beyond the view's {whole.sizes}")
    if whole.is_transposed:
        offset, shape = offset[::-1], shape[::-1]
    part = dataclasses.replace(whole, extents=shape)
    address = emit(builder, "slice", [whole.address], tl.int32, view=part.view, offsets=offset)
    return dataclasses.replace(part, address=address)


@builtin
def local_trans(builder: Builder, input: Any, dims: Any = (1, 0)) -> buffered_tensor:
    """The transpose of a matrix. No data moves."""
    buffer = one_buffer(builder, "input", input)
    if dims == tuple(range(len(buffer.sizes))):
        return buffer
    if dims != (1, 0) or len(buffer.sizes) != 2:
        raise ValueError(
            f"local_trans transposes a matrix; it cannot permute {buffer.sizes} by {dims}"
        )
    return dataclasses.replace(buffer, is_transposed=not buffer.is_transposed)


@builtin
def local_reinterpret(
    builder: Builder, src: Any, dtype: Any, shape: Any = None, layout: Any = None
) -> buffered_tensor:
    """The same bytes as tiles of another type or shape. No data moves.

    Of `num` buffers it makes as many, unless `shape` is too large for that.
    """
    _refuse_layout(layout)
    buffer = _buffer("src", src)
    available, num = _whole_bytes(buffer), buffer.num
    if shape is None:
        extents, flip = buffer.extents, buffer.is_transposed
    else:
        counts_buffers = num > 1 and len(shape) > len(buffer.tile) and shape[0] == num
        extents, flip = _shape(shape[1:] if counts_buffers else shape), False
    _view(dtype, extents, extents, flip)
    made = dataclasses.replace(
        buffer, dtype=dtype, extents=extents, tile=extents, is_transposed=flip
    )
    if shape is not None and made.nbytes > buffer.nbytes:
        made = dataclasses.replace(made, num=0, is_allocation=False)
    if _whole_bytes(made) > available:
        raise ValueError(f"the new view needs {_whole_bytes(made)} bytes, and src has {available}")
    return made


@builtin
def local_reshape(builder: Builder, src: Any, shape: Any) -> buffered_tensor:
    """The same elements in the same order, in another shape. No data moves."""
    buffer, shape = _buffer("src", src), _shape(shape)
    made = buffered_tensor(buffer.address, buffer.dtype, shape, shape, buffer.num)
    if _whole_bytes(made) != _whole_bytes(buffer):
        raise ValueError(f"a view of {buffer.sizes} cannot be reshaped to {shape}")
    keeps_order = shape[-1] == buffer.tile[-1] or not (_is_swizzled(made) or _is_swizzled(buffer))
    if buffer.is_transposed or not keeps_order:
        raise ValueError(
            f"a view of {shape} lies otherwise in shared memory than this one of {buffer.sizes}; "
            "reshape the block that local_load gives"
        )
    return made


@builtin
def local_load(
    builder: Builder, src: Any, token: Any = None, layout: Any = None, relaxed: Any = False
) -> tl.tensor:
    """Reads a buffer into a block. A token changes nothing; wait for the copy first."""
    _refuse_layout(layout)
    buffer = one_buffer(builder, "src", src)
    result = tl.block_type(buffer.dtype, list(buffer.sizes))
    return emit(builder, "load", [buffer.address], result, view=buffer.view)


@builtin
def local_store(builder: Builder, dst: Any, src: Any) -> None:
    """Writes a block of the buffer's shape and type into it."""
    buffer = one_buffer(builder, "dst", dst)
    check_block(buffer, src)
    emit(builder, "store", [buffer.address, src], view=buffer.view)


def check_block(buffer: buffered_tensor, block: Any) -> None:
    wanted = tl.block_type(buffer.dtype, list(buffer.sizes))
    if not isinstance(block, tl.tensor) or not block.type.is_block() or block.type != wanted:
        raise TypeError(f"the buffer holds a {wanted}, and this is {describe(block)}")
