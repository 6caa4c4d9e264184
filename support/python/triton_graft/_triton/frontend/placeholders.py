"""Stands calls in for ops that Triton's front end cannot build. The host turns them into the ops.

The callee's name spells the op's name and attributes. A region is the body of an `scf.if`, so that
torch.compile's analysis of what a kernel writes can follow it.
"""

import dataclasses
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import triton.language as tl
from triton._C.libtriton import ir

from ..._errors import GraftError
from ..._keys.digest import digest_text
from . import generators, notes, values

_PREFIX = "graft_op_"
_MEMORY_TYPE = re.compile(r"!tt\.(ptr|tensordesc)\b")


@dataclasses.dataclass(frozen=True)
class Attribute:
    """An attribute for `Builder.op` in MLIR's syntax, such as a type of your dialect."""

    text: str


def _attribute_text(name: str, value: Any) -> str:
    if isinstance(value, Attribute):
        return value.text
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value} : i64"
    if isinstance(value, float):
        return f"0x{struct.pack('>d', value).hex()} : f64"
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:02X}" for byte in value.encode()) + '"'
    if isinstance(value, tuple | list) and all(isinstance(item, int) for item in value):
        return f"array<i64: {', '.join(str(int(item)) for item in value)}>".replace(": >", ">")
    raise GraftError(
        f"{name} must be a bool, int, float, string or tuple of ints known at compile time"
    )


class Accesses(NamedTuple):
    """The places of the operands that an op may read through, and of those that it writes too."""

    read: tuple[int, ...] = ()
    written: tuple[int, ...] = ()


def accesses_of(name: str, operands: Sequence[Any], writes: Sequence[int]) -> Accesses:
    """Each pointer or descriptor among the operands' parts counts as read."""
    parts = [
        (index, handle) for index, each in enumerate(operands) for handle in values.handles([each])
    ]
    owners = {
        place: index
        for place, (index, handle) in enumerate(parts)
        if _MEMORY_TYPE.search(str(handle.get_type()))
    }
    wanted = {range(len(operands))[index] for index in writes}
    for index in wanted - set(owners.values()):
        raise GraftError(
            f"operand {index} of {name} is in `writes`, but is no pointer or descriptor"
        )
    return Accesses(tuple(owners), tuple(place for place in owners if owners[place] in wanted))


def _declare(
    generator: Any,
    symbol: str,
    inputs: list[Any],
    outputs: list[Any],
    accesses: Accesses,
    fault: str,
) -> None:
    """The body is there for torch.compile to read, and traps on a back end we cannot reach."""
    module, builder = generator.module, generator.builder
    position, location = builder.get_insertion_point(), builder.get_loc()
    signature = builder.get_function_ty(inputs, outputs)
    # A builder with no position, or the function would be made inside the kernel.
    detached = ir.builder(generator.context)
    function = detached.get_or_insert_function(module, symbol, signature, "private", True)
    module.push_back(function)
    builder.set_insertion_point_to_start(function.add_entry_block())
    builder.create_assert(builder.get_int1(False), fault)
    for index in accesses.read:
        # torch.compile follows a call's result back to its operands, whatever their type.
        operand, byte = [function.args(index)], tl.pointer_type(tl.int8)
        (address,) = emit(generator, "graft.address", operand, [byte])
        generators.call(generator, tl.load, address)
        if index in accesses.written:
            generators.call(generator, tl.store, address, 0)
    builder.ret([builder.create_poison(output) for output in outputs])
    builder.restore_insertion_point(position)
    builder.set_loc(location)


def emit(
    generator: Any,
    name: str,
    operands: list[Any],
    results: Sequence[Any],
    attributes: Mapping[str, Any] | None = None,
    accesses: Accesses = Accesses(),
) -> list[Any]:
    """`operands` are handles."""
    fields = [
        f"{_attribute_text('a name', key)} = {_attribute_text(key, values.plain(value))}"
        for key, value in (attributes or {}).items()
    ]
    inputs = [handle.get_type() for handle in operands]
    outputs = values.ir_types(generator.builder, results)
    variant = digest_text(repr([*map(str, inputs), None, *map(str, outputs), accesses]))[:16]
    spelled = f"{name} {{{', '.join(fields)}}}".encode().hex()
    symbol = f"{_PREFIX}{variant}_{spelled}"
    if not generator.module.has_function(symbol):
        _declare(generator, symbol, inputs, outputs, accesses, f"{name} was not lowered")
    notes.note_placeholder(generator)
    call = generator.builder.call(generator.module.get_function(symbol), operands)
    return values.from_handles([call.get_result(i) for i in range(len(outputs))], results)


@dataclasses.dataclass(frozen=True)
class Region:
    """The body of an op that is still to be emitted. Give it to one call of `Builder.op`."""

    #: The types of the values that the region yields.
    types: tuple[Any, ...]
    _handles: tuple[Any, ...]


def operands_for(regions: Sequence[Region]) -> list[Any]:
    """What tells the host, after an op's own operands, which regions are the op's."""
    return [handle for region in regions for handle in region._handles]


def region(
    generator: Any, terminator: str, build: Callable[..., Sequence[Any]], like: Sequence[Any]
) -> Region:
    builder = generator.builder
    (token,) = emit(generator, "graft.region", [], [tl.int1], {"terminator": terminator})
    position, location = builder.get_insertion_point(), builder.get_loc()
    block = builder.create_block()
    builder.set_insertion_point_to_start(block)
    types = [each.type for each in like]
    arguments = emit(generator, "graft.region_arguments", values.handles(like), types)
    generator.scf_stack.append(generator.cur_node)
    yielded = build(*arguments)
    generator.scf_stack.pop()
    handles = values.handles(yielded)

    builder.restore_insertion_point(position)
    builder.set_loc(location)
    holder = builder.create_if_op([each.get_type() for each in handles], token.handle, True)
    position = builder.get_insertion_point()
    block.merge_block_before(holder.get_then_block())
    if handles:
        builder.set_insertion_point_to_end(holder.get_then_block())
        builder.create_yield_op(handles)
        builder.set_insertion_point_to_end(holder.get_else_block())
        builder.create_yield_op([builder.create_poison(each.get_type()) for each in handles])
    builder.restore_insertion_point(position)
    builder.set_loc(location)
    results = (holder.get_result(index) for index in range(len(handles)))
    return Region(tuple(each.type for each in yielded), (token.handle, *results))
