"""ptxas keeps the sign of a negative constant apart as it pairs it with another 16-bit float. If
one instruction reads that pair twice, as in `x + x`, it loses the sign once.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all
from .._erratum import Erratum

_NEGATIVE = re.compile(r"mov\.[bu]16\s+%rs\d+,\s*(-|0x[89A-F]\w{3})")
_READ_TWICE = re.compile(r"\.b?f16x2\s+%r\d+,[^;]*?(%r\d+),[^;]*\1\b")
_PAIRING = re.compile(r"mov\.b32\s+(%r\d+),\s*\{[^}]*\};")


def _hide_pairs(ptx: str) -> tuple[str, list[int]]:
    if not (pairs := set(_READ_TWICE.findall(ptx))) or not _NEGATIVE.search(ptx):
        return ptx, []
    edits = (
        (each, f"{each[0]} {{ {UNKNOWN_ZERO} xor.b32 {each[1]}, {each[1]}, graft_zero; }}")
        for each in _PAIRING.finditer(ptx)
        if each[1] in pairs
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="half-constant-pair",
    effect="wrong",
    fault="ptxas loses the sign of a 16-bit `other` in `x + x`, if the mask is known to it.",
    cure="Hide the pair of values from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(12, 9),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _hide_pairs},
)
