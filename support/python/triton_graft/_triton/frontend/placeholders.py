"""Stands calls in for ops that Triton's front end cannot build. The host turns them into the ops.

The callee's name spells the op's name and attributes. A region is the body of an `scf.if`, so that
torch.compile's analysis of what a kernel writes can follow it.
"""

import dataclasses
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import triton.language as tl
from triton._C.libtriton import ir

from ..._errors import GraftError
from ..._keys.digest import digest_text
from . import generators, notes, values

_PREFIX = "graft_op_"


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


def _declare(
    generator: Any,
    symbol: str,
    inputs: list[Any],
    outputs: list[Any],
    written: Mapping[int, Any],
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
    for index, pointer_type in written.items():
        generators.call(generator, tl.store, tl.tensor(function.args(index), pointer_type), 0)
    builder.ret([builder.create_poison(output) for output in outputs])
    builder.restore_insertion_point(position)
    builder.set_loc(location)


def emit(
    generator: Any,
    name: str,
    operands: list[Any],
    results: Sequence[Any],
    attributes: Mapping[str, Any] | None = None,
    written: Mapping[int, Any] | None = None,
) -> list[Any]:
    """`operands` are handles. `written` has the types of those that the op writes through."""
    fields = [
        f"{_attribute_text('a name', key)} = {_attribute_text(key, values.plain(value))}"
        for key, value in (attributes or {}).items()
    ]
    inputs = [handle.get_type() for handle in operands]
    outputs, written = values.ir_types(generator.builder, results), written or {}
    variant = digest_text(repr([*map(str, inputs), None, *map(str, outputs), *written]))[:16]
    spelled = f"{name} {{{', '.join(fields)}}}".encode().hex()
    symbol = f"{_PREFIX}{variant}_{spelled}"
    if not generator.module.has_function(symbol):
        _declare(generator, symbol, inputs, outputs, written, f"{name} was not lowered")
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
