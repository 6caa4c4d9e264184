"""ptxas converts a byte or a half of a word straight to a float, with the sign that the extraction
had, even if the conversion is of an unsigned integer.
"""

import re

from .._code import TRUNCATION, replace_all
from .._erratum import Erratum

_EXTRACTED = re.compile(r"bfe\.s32\s+(%r\d+)")
_CONVERSION = re.compile(r"(cvt\.r\w\.b?f\d+)\.(u16|u32)\s+(%\w+),\s*(%\w+);")
_THROUGH_WIDE = "{{ .reg .b64 graft_wide; cvt.u64.{1} graft_wide, {3}; {0}.s64 {2}, graft_wide; }}"


def _widen_first(ptx: str) -> tuple[str, list[int]]:
    if not (signed := set(_EXTRACTED.findall(ptx))):
        return ptx, []
    signed |= {half for half, word in TRUNCATION.findall(ptx) if word in signed}
    found = (each for each in _CONVERSION.finditer(ptx) if each[4] in signed)
    return replace_all(ptx, ((each, _THROUGH_WIDE.format(*each.groups())) for each in found))


ERRATUM = Erratum(
    id="unsigned-to-float",
    effect="wrong",
    fault="ptxas gives a negative float for an `int8` or `int16` that was made unsigned.",
    cure="Go through a 64-bit integer.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _widen_first},
)
