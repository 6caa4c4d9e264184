"""LLVM folds the integers 0 and -1 into the bit that chooses between them, as a signed number. Its
pattern for converting that to bfloat16 takes it for an unsigned one.
"""

import re

from .._code import replace_all
from .._erratum import Erratum

_CONVERSION = re.compile(r"sitofp ((?:<(\d+) x )?i1>? %[\w.]+) to (<\d+ x bfloat>|bfloat)")
_MINUS_ONE = "0xRBF80"


def _as_select(conversion: re.Match[str]) -> str:
    bits, count, kind = conversion.groups()
    chosen = f"<{', '.join([f'bfloat {_MINUS_ONE}'] * int(count))}>" if count else _MINUS_ONE
    return f"select {bits}, {kind} {chosen}, {kind} zeroinitializer"


def _select_instead(llir: str) -> tuple[str, list[int]]:
    return replace_all(llir, ((each, _as_select(each)) for each in _CONVERSION.finditer(llir)))


ERRATUM = Erratum(
    id="negated-bool",
    effect="wrong",
    fault="An integer that is 0 or -1 by a condition, such as `-(x > 0).to(tl.int32)`, becomes 1 "
    "as a bfloat16.",
    cure="Select between the two floats.",
    reports=(),
    fixed_in=(3, 8),
    targets=("cuda",),
    in_gluon=True,
    edits={"llir": _select_instead},
)
