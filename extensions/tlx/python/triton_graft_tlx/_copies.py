"""Asynchronous copies between global and shared memory."""

import dataclasses
import functools
from typing import Any

import triton.language as tl

from triton_graft import GraftError
from triton_graft.language import Builder, Composite, builtin

from ._barriers import local_barrier
from ._buffers import buffered_tensor, check_block, one_buffer
from ._emit import claim, condition, constant, describe, emit, integer, one_of
from ._extension import cluster_size

_MAX_PENDING = 63
_EVICTIONS = "", "evict_first", "evict_last"
_REDUCTIONS = "", "add", "min", "max", "and", "or", "xor"


@dataclasses.dataclass(frozen=True)
class async_token(Composite):
    """What a copy returns. It means nothing, since groups are counted in program order."""

    #: Triton's branches cannot carry a value that has no parts.
    nothing: tl.tensor


@dataclasses.dataclass(frozen=True)
class tensor_descriptor_ptr(Composite):
    """One of `num` places for descriptors, from `allocate_tensor_descriptor`."""

    slot: tl.tensor
    num: int

    @builtin
    def __getitem__(self, builder: Builder, index: Any) -> "tensor_descriptor_ptr":
        slot = builder.call(self.slot.__add__, integer(builder, "an index", index))
        return tensor_descriptor_ptr(slot, self.num)


def _bulk_operands(builder: Builder, pointer: Any, buffer: buffered_tensor, size: Any) -> list[Any]:
    if not isinstance(pointer, tl.tensor) or not pointer.type.is_ptr():
        raise TypeError(f"a bulk copy takes one pointer, not {describe(pointer)}")
    size = buffer.nbytes if size is None else size
    return [pointer, buffer.address, integer(builder, "the size", size)]


@builtin
def async_load(
    builder: Builder,
    src: Any,
    result: Any,
    mask: Any = None,
    other: Any = None,
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    is_volatile: Any = False,
    bulk: Any = False,
    bulk_size: Any = None,
    barrier: Any = None,
) -> async_token:
    """Starts to copy what `tl.load` would give into a buffer. Masked lanes are `other`, or 0.

    With `bulk`, it copies `bulk_size` bytes from one pointer, and they count towards `barrier`.
    """
    buffer = one_buffer(builder, "result", result)
    if bulk:
        if mask is not None or other is not None:
            raise ValueError("a bulk copy takes no mask and no `other`")
        operands = _bulk_operands(builder, src, buffer, bulk_size)
        operands.append(local_barrier("barrier", barrier).address)
        emit(builder, "bulk_load", operands, view=buffer.view)
        return async_token(builder.tensor(0))
    if bulk_size is not None or barrier is not None:
        raise ValueError("bulk_size and barrier need bulk=True")
    if mask is not None and other is None:
        other = 0 if buffer.dtype.is_int() else 0.0
    hints = {"cache_modifier": cache_modifier, "eviction_policy": eviction_policy}
    block = builder.call(tl.load, src, mask, other, volatile=is_volatile, **hints)
    check_block(buffer, block)
    emit(builder, "async_load", [buffer.address, block], view=buffer.view)
    return async_token(builder.tensor(0))


@builtin
def async_load_commit_group(builder: Builder, tokens: Any = ()) -> async_token:
    """Makes a group of the task's `async_load`s since the last group."""
    emit(builder, "commit_group")
    return async_token(builder.tensor(0))


@builtin
def async_load_wait_group(builder: Builder, pendings: Any, tokens: Any = ()) -> async_token:
    """Waits until only the task's `pendings` newest groups are unfinished."""
    emit(builder, "wait_group", pending=constant("pendings", pendings, 0, _MAX_PENDING))
    return async_token(builder.tensor(0))


def _indices(builder: Builder, desc: Any, offsets: Any) -> list[tl.tensor]:
    if not hasattr(desc, "block_shape"):
        raise TypeError(f"desc must be a tensor descriptor, not {describe(desc)}")
    if not isinstance(offsets, tuple) or len(offsets) != len(desc.block_shape):
        raise ValueError(f"the descriptor needs a list of {len(desc.block_shape)} offsets")
    return [integer(builder, "each offset", each) for each in offsets]


def _handle(desc: Any) -> tl.tensor:
    """The descriptor without the shape and strides that travel with it."""
    return tl.tensor(desc.handle, tl.int64)


def _tile(builder: Builder, name: str, value: Any, desc: Any) -> buffered_tensor:
    buffer = one_buffer(builder, name, value)
    if buffer.dtype != desc.dtype:
        raise TypeError(f"the descriptor holds {desc.dtype}, and the buffer {buffer.dtype}")
    return buffer


@builtin
def async_descriptor_load(
    builder: Builder,
    desc: Any,
    result: Any,
    offsets: Any,
    barrier: Any,
    pred: Any = None,
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    multicast_targets: Any = (),
    two_ctas: Any = False,
) -> None:
    """Starts to copy a descriptor's block into a buffer. Its bytes count towards `barrier`.

    With `multicast_targets`, it goes to that buffer and barrier in the programs of those ranks.
    """
    if two_ctas:
        raise GraftError("two_ctas is Blackwell's, which tlx is not built for")
    indices = _indices(builder, desc, offsets)
    buffer = _tile(builder, "result", result, desc)
    one_of("cache_modifier", cache_modifier, "", ".ca", ".cg", ".cv")
    ranks = []
    for rank in multicast_targets or ():
        if isinstance(rank, int):
            constant("a multicast target", rank, 0, cluster_size(builder.options) - 1)
        ranks.append(integer(builder, "a multicast target", rank))
    one, zero = builder.tensor(1), builder.tensor(0)
    bits = (builder.call(one.__lshift__, rank) for rank in ranks)
    targets = functools.reduce(lambda mask, bit: builder.call(mask.__or__, bit), bits, zero)
    operands = [_handle(desc), buffer.address, local_barrier("barrier", barrier).address]
    emit(
        builder,
        "descriptor_load",
        [*operands, condition(builder, "pred", pred), targets, *indices],
        view=buffer.view,
        multicast=bool(ranks),
        eviction=one_of("eviction_policy", eviction_policy, *_EVICTIONS),
    )


@builtin
def async_descriptor_prefetch_tensor(
    builder: Builder, desc: Any, offsets: Any, pred: Any = None, eviction_policy: Any = ""
) -> None:
    """Brings a descriptor's block into the L2 cache."""
    indices = _indices(builder, desc, offsets)
    operands = [_handle(desc), condition(builder, "pred", pred), *indices]
    eviction = one_of("eviction_policy", eviction_policy, *_EVICTIONS)
    emit(builder, "descriptor_prefetch", operands, eviction=eviction)


@builtin
def prefetch(
    builder: Builder, pointer: Any, level: Any = "L2", mask: Any = None, tensormap: Any = False
) -> None:
    """Brings what pointers point to into a cache. It does nothing for a `tensormap`."""
    code = f"@$2 prefetch.global.{one_of('level', level, 'L1', 'L2')} [$1];"
    if tensormap or builder.options.backend_name != "cuda":
        return
    if not isinstance(pointer, tl.tensor) or not pointer.dtype.is_ptr():
        raise TypeError(f"prefetch takes pointers, not {describe(pointer)}")
    wanted = builder.call(builder.tensor(True if mask is None else mask).to, tl.int1)
    operands = [builder.call(pointer.to, tl.int64), wanted]
    builder.call(tl.inline_asm_elementwise, code, "=r,l,b", operands, tl.int32, False, 1)


@builtin
def async_descriptor_store(
    builder: Builder,
    desc: Any,
    source: Any,
    offsets: Any,
    eviction_policy: Any = "",
    store_reduce: Any = "",
) -> None:
    """Starts to copy a buffer to a descriptor's block, or with `store_reduce` to combine them."""
    indices = _indices(builder, desc, offsets)
    buffer = _tile(builder, "source", source, desc)
    emit(
        builder,
        "descriptor_store",
        [_handle(desc), buffer.address, *indices],
        writes=[0],
        view=buffer.view,
        eviction=one_of("eviction_policy", eviction_policy, *_EVICTIONS),
        reduce=one_of("store_reduce", store_reduce, *_REDUCTIONS),
        is_signed=buffer.dtype.is_int_signed(),
    )


@builtin
def async_store(builder: Builder, dst_global_ptr: Any, src_smem: Any, size: Any) -> None:
    """Starts to copy `size` bytes of a vector to one pointer."""
    buffer = one_buffer(builder, "src_smem", src_smem)
    operands = _bulk_operands(builder, dst_global_ptr, buffer, size)
    emit(builder, "bulk_store", operands, writes=[0], view=buffer.view)


@builtin
def async_descriptor_store_wait(builder: Builder, pendings: Any, read_only: Any = False) -> None:
    """Waits until only the task's `pendings` newest stores are unfinished.

    With `read_only`, a store is finished once its buffer may be written again.
    """
    pending = constant("pendings", pendings, 0, _MAX_PENDING)
    emit(builder, "store_wait", pending=pending, read_only=bool(read_only))


@builtin
def allocate_tensor_descriptor(builder: Builder, num: Any) -> tensor_descriptor_ptr:
    """Places for `make_tensor_descriptor`. A descriptor lasts until its place is used again."""
    return tensor_descriptor_ptr(builder.tensor(0), constant("num", num, most=1024))


@builtin
def make_tensor_descriptor(
    builder: Builder,
    desc_ptr: Any,
    base: Any,
    shape: Any,
    strides: Any,
    block_shape: Any,
    padding_option: Any = "zero",
) -> Any:
    """`tl.make_tensor_descriptor`, in the place `desc_ptr` or, if that is None, in any."""
    if desc_ptr is not None and not isinstance(desc_ptr, tensor_descriptor_ptr):
        raise TypeError("desc_ptr must be None, or come from allocate_tensor_descriptor")
    claim(builder)
    padding = {} if padding_option == "zero" else {"padding_option": padding_option}
    lists = map(list, (shape, strides, block_shape))
    made = builder.call(tl.make_tensor_descriptor, base, *lists, **padding)
    if desc_ptr is not None:
        emit(builder, "descriptor_slot", [_handle(made), desc_ptr.slot], count=desc_ptr.num)
    return made
