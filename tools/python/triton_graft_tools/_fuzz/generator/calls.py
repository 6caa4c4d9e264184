"""Calls of helpers and of inline assembly."""

from ..case import bits
from ..functions import ASSEMBLY
from . import accesses, expressions, indices
from .draft import Draft, Shape, elements, listed
from .expressions import production, value


@production(1)
def _choose(draft: Draft, dtype: str, shape: Shape) -> str:
    chosen, other = value(draft, dtype, shape), value(draft, dtype, shape, 0.2)
    return f"choose({expressions.condition(draft, ())}, {chosen}, {other})"


@production(0.7)
def _times(draft: Draft, dtype: str, shape: Shape) -> str:
    count = draft.counters[-1].text if draft.counters else draft.number(draft.random.randint(0, 3))
    return f"times({value(draft, dtype, shape)}, {count})"


@production(0.7)
def _largest(draft: Draft, dtype: str, shape: Shape) -> str:
    if bits(dtype) < 32 or dtype == "uint32":
        return ""
    found = f"largest_at({draft.source(dtype)}{indices.moving_offset(draft, ())})"
    return expressions.combined(draft, dtype, value(draft, dtype, shape), found)


@production(1.5)
def _assembly(draft: Draft, dtype: str, shape: Shape) -> str:
    texts = [text for text, each in ASSEMBLY.items() if each[0] == dtype]
    if "ptx" not in draft.abilities or not texts or not elements(shape) > 1:
        return ""
    _, constraints, pack, _ = ASSEMBLY[text := draft.random.choice(texts)]
    other = value(draft, dtype, shape, 0.2)
    if draft.chance(0.3):
        other = f"tl.full({listed(shape)}, {accesses.literal(draft, dtype)}, tl.{dtype})"
    operands = f"[{value(draft, dtype, shape)}, {other}]"
    return (
        f"tl.inline_asm_elementwise({text!r}, {constraints!r}, {operands}, tl.{dtype}, "
        f"{draft.chance(0.8)}, {pack})"
    )


def turn_over(draft: Draft) -> None:
    dtype = draft.dtype()
    target = draft.region(draft.buffer("dst", dtype, 7, 7), 1024)
    draft.write(f"turn_over({target}, {draft.source(dtype)}{indices.moving_offset(draft, ())})")
