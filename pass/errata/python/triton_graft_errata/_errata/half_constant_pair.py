"""ptxas keeps the sign of a negative constant apart as it pairs it with another 16-bit float, and
may then lose it, as in `x + x`. A load's `other` is such a constant if its mask is always false.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all
from .._erratum import Erratum

_NEGATIVE = re.compile(r"mov\.[bu]16\s+(%rs\d+),\s*(?:-|0x[89A-F]\w{3})")
_COPY = re.compile(r"mov\.[bu]16\s+(%rs\d+),\s*(%rs\d+);")
_PAIRING = re.compile(r"mov\.b32\s+(%r\d+),\s*\{(%rs\d+),\s*(%rs\d+)\};")
_ARITHMETIC = re.compile(r"\.b?f16x2\s+%\w+,([^;]*);")


def _hide_pairs(ptx: str) -> tuple[str, list[int]]:
    if "f16x2" not in ptx or not (negatives := set(_NEGATIVE.findall(ptx))):
        return ptx, []
    negatives |= {copy for copy, source in _COPY.findall(ptx) if source in negatives}
    operands = set(re.findall(r"%r\d+", " ".join(_ARITHMETIC.findall(ptx))))
    edits = (
        (each, f"{each[0]} {{ {UNKNOWN_ZERO} xor.b32 {each[1]}, {each[1]}, graft_zero; }}")
        for each in _PAIRING.finditer(ptx)
        if each[1] in operands and negatives & {each[2], each[3]}
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="half-constant-pair",
    effect="wrong",
    fault="ptxas loses the sign of a 16-bit `other` in arithmetic on pairs, if it knows the mask.",
    cure="Hide the pair of values from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(12, 9),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _hide_pairs},
)
