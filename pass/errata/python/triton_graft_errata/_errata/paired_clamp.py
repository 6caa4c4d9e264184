"""ptxas folds `max(x, 0)` into the minimum or maximum that gives `x`, as a flag. It then pairs that
instruction with another on 16 bits, and the flag clamps both.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Flow, hidden

_CLAMP = re.compile(r"max\.s16\s+(%\w+),\s*(%\w+),\s*0;")
_COPY = re.compile("mov|cvt")
_EXTREME = re.compile(r"m(in|ax)\.s16")


def _hide_extremes(ptx: str) -> tuple[str, list[int]]:
    if not (clamps := list(_CLAMP.finditer(ptx))):
        return ptx, []
    flow = Flow(ptx)
    edits = []
    for each in clamps:
        if any(_EXTREME.match(source.name) for source in flow.sources(each[2], _COPY)):
            copy = f".reg .b16 graft_extreme; {hidden('graft_extreme', each[2], 16)}"
            edits.append((each, f"{{ {copy} max.s16 {each[1]}, graft_extreme, 0; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="paired-clamp",
    effect="wrong",
    fault="Where a maximum or minimum of 8- or 16-bit integers is clamped at zero, ptxas can clamp "
    "another one too, or instead.",
    cure="Hide the clamped value's origin from it.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 120),
    in_gluon=True,
    edits={"ptx": _hide_extremes},
)
