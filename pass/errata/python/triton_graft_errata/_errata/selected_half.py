"""ptxas makes `y = p ? f(z) : x` an instruction that overwrites `x` if `p` holds. It then pairs an
earlier operation on the 16-bit float `x` with a later one, and reads `x` only at the later.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, read_from_copies

_ARITHMETIC = re.compile(
    r"((?:@!?%?\w+\s+)?(?<![\w.])(?:add|sub|mul|fma|min|max|set)\.(?:\w+\.)*b?f16\s+%?\w+),([^;]*);"
)
_SELECT = re.compile(r"selp\.[bsuf](?:16|32)\s+%?\w+,([^;]*);")
#: Inline assembly selects by a copy, which it may then overwrite.
_OVERWRITTEN = re.compile(r"mov\.\w+\s+(%?\w+),\s*(%\w+);\s*@!?%?\w+\s+\S+\s+\1,")
#: These give a value's bits, or half of them, and so may cost no instruction.
_VIEW = re.compile(r"mov|cvt\.[su](16|32)\.[su](16|32)|(neg|abs)\.b?f16|shr|prmt")
_COPY = "xor.b{bits} {copy}, {register}, graft_nothing;"
_ZERO = f"{UNKNOWN_ZERO} .reg .b16 graft_nothing; cvt.u16.u32 graft_nothing, graft_zero;"


def _origins(register: str, flow: Flow) -> set[str]:
    views = (each for each in flow.sources(register, _VIEW) if _VIEW.match(each.name))
    return {register, *(source for each in views for source in each.registers)}


def _copy_operands(ptx: str) -> tuple[str, list[int]]:
    operations = statements(_ARITHMETIC, ptx, "f16 ") + statements(_ARITHMETIC, ptx, "f16\t")
    if len(operations) < 2:
        return ptx, []
    choices = " ".join([*_SELECT.findall(ptx), *(x for _, x in _OVERWRITTEN.findall(ptx))])
    flow = Flow(ptx)
    selected = {it for each in set(re.findall(r"%rs?\d+", choices)) for it in _origins(each, flow)}
    edits = []
    for each in operations:
        operands = re.findall(r"%rs\d+", each[2])
        at_risk = {it: 16 for it in operands if not selected.isdisjoint(_origins(it, flow))}
        if at_risk:
            copies, text = read_from_copies(each[2], at_risk, _COPY)
            edits.append((each, f"{{ {_ZERO} {copies}{each[1]},{text}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="selected-half",
    effect="wrong",
    fault="If a 16-bit float goes both into arithmetic and into a `where`, ptxas can give the "
    "arithmetic the result of the `where`.",
    cure="Give the arithmetic a copy.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _copy_operands},
)
