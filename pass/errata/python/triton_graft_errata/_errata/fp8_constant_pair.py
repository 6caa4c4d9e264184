"""ptxas puts a wrong constant into a conversion from fp8, if it has worked out by itself that the
word which holds the pair is one.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum
from .._fp8 import NEVER_TRUE
from .._ptx import Flow, hidden

_WIDENING = re.compile(r"(cvt\.\S+x2\.e[45]m[23]x2\s+%\w+),\s*(%rs\d+);")


def _hide_pairs(ptx: str) -> tuple[str, list[int]]:
    if not (widenings := statements(_WIDENING, ptx, "f16x2.e")):
        return ptx, []
    if not NEVER_TRUE.search(ptx):
        # It also peels off a loop's first trip.
        foreseeable = Flow(ptx).foreseeable()
        widenings = [each for each in widenings if each[2] in foreseeable]
    edits = (
        (it, f"{{ .reg .b16 graft_pair; {hidden('graft_pair', it[2], 16)} {it[1]}, graft_pair; }}")
        for it in widenings
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="fp8-constant-pair",
    effect="wrong",
    fault="ptxas widens fp8 values wrongly if it finds them constant, as after a load whose mask "
    "is always false.",
    cure="Hide the values from it.",
    reports=(),
    targets=("cuda",),
    archs=range(89, 1000),
    in_gluon=True,
    edits={"ptx": _hide_pairs},
)
