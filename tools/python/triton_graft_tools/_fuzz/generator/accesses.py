"""Loads and stores, through pointers and through descriptors."""

import math

from ..case import BOOL, bits, is_float, is_fp8
from . import indices
from .draft import Draft, Shape, elements, listed, row_unit

#: Added to an offset that may be negative.
_MIDDLE = 4096


def literal(draft: Draft, dtype: str) -> str:
    value = draft.random.choice([0, 0, 1, 2, 3, -1, -2, -3])
    return f"({float(value) if is_float(dtype) else abs(value) if dtype[0] == 'u' else value})"


def pointers(draft: Draft, dtype: str, shape: Shape) -> str:
    """Into memory that nothing writes."""
    if (known := draft.visible(f"*{dtype}", shape)) and draft.chance(0.8):
        return draft.random.choice(known).name
    base = draft.source(dtype) + indices.moving_offset(draft, shape)
    kind = draft.pick({"cells": 12, "computed": 3, "loaded": 1, "chosen": 0.5})
    if kind == "chosen":
        other = f"{draft.buffer('src other', dtype)} + {indices.cells(draft, shape)[0]}"
        condition = indices.loose_mask(draft, shape, 1)
        return f"tl.where({condition}, {base} + {indices.cells(draft, shape)[0]}, {other})"
    if kind == "computed":
        offsets = f"{_MIDDLE} + {indices.index(draft, shape, draft.random.randint(1, 3))}"
    elif kind == "loaded":
        table = draft.buffer("table", "int32", 0, 15) + indices.moving_offset(draft, ())
        rows = shape[: draft.random.randint(0, 1)]
        picked = f"tl.load({table} + {indices.cells(draft, rows)[0]})"
        picked += f"[:{', None' * (len(shape) - 1)}]" if rows and len(shape) > 1 else ""
        offsets = (
            f"{picked} * {draft.random.choice([1, 16, 64])} + {indices.cells(draft, shape)[0]}"
        )
    else:
        offsets = indices.cells(draft, shape)[0]
    if shape and draft.likes("wide offsets", 0.1):
        return f"({base} + ({offsets}).to(tl.int64))"
    # Without the brackets, each term is added to the pointers in turn.
    return f"({base} + {offsets[1:-1] if kind == 'cells' and draft.chance(0.3) else offsets})"


def load(draft: Draft, dtype: str, shape: Shape) -> str:
    if has_descriptor(draft, dtype, shape) and draft.likes("descriptors", 0.12):
        return descriptor_load(draft, dtype, shape)
    if has_block_pointer(draft, shape) and draft.likes("block pointers", 0.12):
        return block_load(draft, dtype, shape)
    arguments = [pointers(draft, dtype, shape)]
    if draft.likes("masked loads", 0.35):
        arguments.append(indices.loose_mask(draft, shape, draft.random.randint(0, 2)))
        if not is_fp8(dtype) and draft.likes("computed fill", 0.12):
            arguments.append(f"({indices.index(draft, shape, 1)} & 31).to(tl.{dtype})")
        else:
            arguments.append(literal(draft, dtype))
    hints = ["cache_modifier='.cg'", "cache_modifier='.ca'", "eviction_policy='evict_last'"]
    if draft.likes("hints", 0.04):
        arguments.append(draft.random.choice([*hints, "volatile=True"]))
        arguments += hints[2:] if arguments[-1] in hints[:2] and draft.chance(0.1) else []
    return f"tl.load({', '.join(arguments)})"


def has_block_pointer(draft: Draft, shape: Shape) -> bool:
    return "block pointers" in draft.abilities and 1 <= len(shape) <= 3


def _block_pointer(
    draft: Draft, base: str, block: Shape, sizes: list[int], corner: list[str]
) -> str:
    """Into a dense array, whose axes lie in any order."""
    order = list(reversed(range(len(sizes))))
    if draft.likes("column major", 0.3):
        draft.random.shuffle(order)
    steps = [math.prod(sizes[x] for x in order[: order.index(axis)]) for axis in range(len(sizes))]
    shape, strides = (", ".join(draft.number(x, 0.3) for x in each) for each in (sizes, steps))
    fields = f"[{shape}], [{strides}], [{', '.join(corner)}], {listed(block)}, {order}"
    return f"tl.make_block_ptr({base}, {fields})"


def block_load(draft: Draft, dtype: str, shape: Shape) -> str:
    """Through a block pointer that is made at the start, and moves after each load."""
    sizes = [
        max(1, dim.size * draft.random.randint(1, 3) - draft.weighted({0: 3, 3: 1, 16: 1}))
        for dim in shape
    ]
    corner = [draft.number(draft.weighted({0: 8, 16: 1, 3: 1, -2: 1, -16: 1}), 0.3) for _ in shape]
    name, moving = draft.name("block"), draft.random.randrange(len(shape))
    start = _block_pointer(draft, draft.source(dtype), shape, sizes, corner)
    draft.lines.insert(0, f"{name} = {start}")
    steps = [dim.text if axis == moving else "0" for axis, dim in enumerate(shape)]
    checks = f"boundary_check={list(range(len(shape)))}, padding_option='zero'"
    loaded = draft.name("v")
    draft.write(f"{loaded} = tl.load({name}, {checks})")
    draft.write(f"{name} = tl.advance({name}, [{', '.join(steps)}])")
    return loaded


def has_descriptor(draft: Draft, dtype: str, shape: Shape) -> bool:
    is_able = "descriptors" in draft.abilities and 1 <= len(shape) <= 3 and bits(dtype) <= 32
    return is_able and row_unit(dtype) <= shape[-1].size and max(x.size for x in shape) <= 256


def describe(draft: Draft, buffer: str, base: str, block: Shape, sizes: list[int]) -> str:
    """A descriptor of a dense tensor or of a part of it, made on the host or in the kernel."""
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    if draft.likes("ragged rows", 0.12):
        sizes = [*sizes[:-1], draft.random.randint(0, sizes[-1])]
    name = draft.name("desc")
    is_plain = base == buffer and len(block) == 2 and len(draft.descriptors) < 2 and all(sizes)
    if is_plain and "host descriptors" in draft.abilities and draft.likes("host", 0.3):
        fields = {"shape": sizes, "strides": strides, "block": [dim.size for dim in block]}
        draft.descriptors[name] = {"buffer": buffer, **fields}
        return name
    shape = ", ".join(draft.number(each, 0.3) for each in sizes)
    line = f"{name} = tl.make_tensor_descriptor({base}, [{shape}], {strides}, {listed(block)})"
    if base == buffer and draft.chance(0.85):
        draft.lines.insert(0, line)
    else:
        draft.write(line)
    return name


def descriptor_load(draft: Draft, dtype: str, shape: Shape) -> str:
    moving, unit = draft.random.randrange(len(shape)), row_unit(dtype)
    sizes = [dim.size for dim in shape]
    sizes[moving] *= draft.random.randint(1, 6)
    if draft.chance(0.3):
        sizes[0] += draft.random.randint(1, 5) * (unit if len(shape) == 1 else 1)
    buffer = draft.buffer("src", dtype)
    name = describe(draft, buffer, buffer, shape, sizes)
    corner = ["0"] * len(shape)
    for counter in draft.counters[-2:]:
        corner[moving] = f"{counter.text} * {shape[moving].text}"
        moving = draft.random.randrange(len(shape))
    return f"{name}.load([{', '.join(corner)}])"


def store(draft: Draft, text: str, dtype: str, shape: Shape) -> None:
    """To a place of its own."""
    if dtype == BOOL:
        text, dtype = f"{text}.to(tl.int8)", "int8"
    buffer = draft.buffer("dst", dtype, 7, 7)
    if has_descriptor(draft, dtype, shape) and draft.likes("descriptors", 0.06):
        sizes = [dim.size for dim in shape]
        if len(shape) > 1 and draft.chance(0.3):
            sizes[0] = draft.random.randint(1, sizes[0])
        name = describe(draft, buffer, draft.region(buffer, elements(shape)), shape, sizes)
        corner = ["0"] * len(shape)
        if draft.likes("negative corners", 0.12):
            corner[draft.random.randrange(len(shape))] = draft.number(-row_unit(dtype))
        draft.write(f"{name}.store([{', '.join(corner)}], {text})")
        return
    if has_block_pointer(draft, shape) and draft.likes("block pointers", 0.06):
        sizes = [
            draft.random.choice([dim.size, draft.random.randint(1, dim.size)]) for dim in shape
        ]
        base = draft.region(buffer, elements(shape))
        target = _block_pointer(draft, base, shape, sizes, ["0"] * len(shape))
        draft.write(f"tl.store({target}, {text}, boundary_check={list(range(len(shape)))})")
        return
    offsets, size = indices.cells(draft, shape)
    arguments = [f"{draft.region(buffer, size, draft.weighted({16: 9, 1: 1}))} + {offsets}", text]
    if draft.likes("masked stores", 0.2):
        arguments.append(indices.loose_mask(draft, shape, draft.random.randint(0, 2)))
    draft.write(f"tl.store({', '.join(arguments)})")
