"""ptxas joins two maxima, or two minima, into one instruction of three operands. It has folded a
negation into the second operand by then, and that instruction has no way to express one.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Definition, Flow, hidden

_EXTREME = re.compile(
    r"(m(?<!\wm)(?:in|ax))(\.relu)?\.s(16|32)\s+(%\w+),\s*([-%\w]+),\s*([-%\w]+);"
)
#: ptxas sees through these, if it knows more of their other operands than LLVM did.
_MAY_COPY = re.compile(r"(mov|cvt\.[su]\d+\.[su]|prmt|bfe|selp|add|x?or|and)(\b|\d)")


def _may_negate(source: Definition) -> bool:
    return bool(re.match(r"(neg|sub|m(ul|ad)\.lo|div)\.s(16|32)", source.name))


def _hide_negations(ptx: str) -> tuple[str, list[int]]:
    if len(extremes := list(_EXTREME.finditer(ptx))) < 2:
        return ptx, []
    flow = Flow(ptx)
    feeding = {
        (source.name[:3], source.operands)
        for each in extremes
        for operand in each.group(5, 6)
        for source in flow.sources(operand, _MAY_COPY)
        if source.name.startswith(each[1])
    }
    edits = []
    for each in extremes:
        name, relu, bits, result, *operands = each.groups("")
        if (name, each[0].partition(",")[2][:-1]) not in feeding:
            continue
        steps = []
        for at, operand in enumerate(operands):
            if any(map(_may_negate, flow.sources(operand, _MAY_COPY))):
                operands[at] = f"graft_operand{at}"
                steps.append(f".reg .b{bits} {operands[at]}; {hidden(operands[at], operand, bits)}")
        if steps:
            steps.append(f"{name}{relu}.s{bits} {result}, {', '.join(operands)};")
            edits.append((each, f"{{ {' '.join(steps)} }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="negated-extreme",
    effect="wrong",
    fault="ptxas drops a minus sign among three integers of which it takes the largest or the "
    "smallest, as in `tl.max(-x)`.",
    cure="Hide the negation from it.",
    reports=(),
    fixed_in_ptxas=(13, 4),
    targets=("cuda",),
    archs=range(90, 120),
    in_gluon=True,
    edits={"ptx": _hide_negations},
)
