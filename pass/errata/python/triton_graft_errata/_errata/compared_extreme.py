"""Hopper's minimum and maximum of 16-bit integers can also tell whether they chose their first
operand. ptxas takes that for a later test of equality, even one with the second.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, hidden

_EXTREME = re.compile(r"(?<![\w.])m(?:in|ax)\.(?:relu\.)?[su]16(x2)?\S*\s+(%rs?\d+),[^;]*;")
_EQUALITY = re.compile(r"setp\.(?:eq|ne)\.[bsu]\d+\s+[%\w|]+,([^;]*);")
_COPY = re.compile("mov|cvt")


def _hide_extremes(ptx: str) -> tuple[str, list[int]]:
    if not (extremes := statements(_EXTREME, ptx, "min.") + statements(_EXTREME, ptx, "max.")):
        return ptx, []
    flow, compared = Flow(ptx), set(re.findall(r"%\w+", " ".join(_EQUALITY.findall(ptx))))
    sources = [each for register in compared for each in flow.sources(register, _COPY)]
    compared.update(*(each.registers for each in sources if _COPY.match(each.name)))
    edits = (
        (each, f"{each[0]} {hidden(each[2], each[2], 32 if each[1] else 16)}")
        for each in extremes
        if each[2] in compared
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="compared-extreme",
    effect="wrong",
    fault="ptxas gets wrong whether a maximum or minimum of 8- or 16-bit integers equals the "
    "constant that it was taken with.",
    cure="Hide the maximum or minimum from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(13, 4),
    targets=("cuda",),
    archs=range(90, 120),
    in_gluon=True,
    edits={"ptx": _hide_extremes},
)
