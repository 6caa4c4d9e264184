"""ptxas takes any `and` of a narrow float's bits for the one that widens it to a word, and leaves
it out as it packs that float with another.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Flow, hidden

_NARROWS = re.compile(r"cvt\.\S*\.(b?f16\.f32|e[45]m[23]x2\.\w+)\b")
_MASKING = re.compile(r"and\.b(16|32)\s+(%\w+),\s*(%\w+),([^;]*);")
_COPY = re.compile(r"mov|cvt\.[su]\d+\.[su]")


def _hide_conversions(ptx: str) -> tuple[str, list[int]]:
    if not _NARROWS.search(ptx) or not (maskings := list(_MASKING.finditer(ptx))):
        return ptx, []
    flow, edits = Flow(ptx), []
    for each in maskings:
        bits, result, value, mask = each.groups()
        if any(_NARROWS.match(source.name) for source in flow.sources(value, _COPY)):
            copy = f".reg .b{bits} graft_bits; {hidden('graft_bits', value, bits)}"
            edits.append((each, f"{{ {copy} and.b{bits} {result}, graft_bits,{mask}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="masked-conversion",
    effect="wrong",
    fault="ptxas can drop a mask on the bits of a float that has just been narrowed to 16 or 8 "
    "bits.",
    cure="Hide the conversion from it.",
    reports=(),
    fixed_in_ptxas=(13, 1),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _hide_conversions},
)
