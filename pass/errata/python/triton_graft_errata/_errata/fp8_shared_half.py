"""ptxas has a conversion to fp8 also fill the upper half of its word, from another register. It
then takes the word for that register, which so loses its own value to any later use.

The ids put this after `fp8-merged-conversion`, whose cure makes such registers too.
"""

import collections
import re

from .._code import replace_all
from .._erratum import Erratum
from .._fp8 import CONVERSION, HALF, shielded

_HALVES = re.compile(r"\{\s*%rs\d+(?:,\s*[%\w]+)+\s*\}")
_OPERAND = re.compile(r"[%\w]+")


def _shield_lower_halves(ptx: str) -> tuple[str, list[int]]:
    if "satfinite" not in ptx:
        return ptx, []
    conversions = {each[2]: each for each in CONVERSION.finditer(ptx)}
    mentions, exposed = collections.Counter(HALF.findall(ptx)), set()
    for packing in _HALVES.finditer(ptx):
        halves = _OPERAND.findall(packing[0])
        for lower, upper in zip(halves[::2], halves[1::2]):
            # One that is made in another block may be needed on a loop's next trip.
            made = conversions[upper].start() if upper in conversions else None
            is_near = made is not None and ptx.find("\n$L__BB", made, packing.start()) < 0
            if lower in conversions and not (is_near and mentions[upper] == 2):
                exposed.add(lower)
    return replace_all(ptx, ((conversions[it], shielded(conversions[it])) for it in exposed))


ERRATUM = Erratum(
    id="fp8-shared-half",
    effect="wrong",
    fault="ptxas overwrites a pair of fp8 values that is packed beside each of several others.",
    cure="Keep ptxas from fusing the others' conversions with the packing.",
    reports=(),
    since=(3, 4),
    targets=("cuda",),
    archs=range(89, 1000),
    in_gluon=True,
    edits={"ptx": _shield_lower_halves},
)
