"""ptxas takes a conversion between the two 16-bit floats for a mere widening, and leaves it out if
the result becomes an integer. Triton widens float8e4nv to bfloat16 by such a conversion.
"""

import re

from .._code import replace_all
from .._erratum import Erratum

_BETWEEN_HALVES = re.compile(r"cvt(\.r\w)?\.(bf16\.f16|f16\.bf16)\s")
_TO_INTEGER = re.compile(
    r"(@!?[%\w]+\s+)?(cvt\.r\wi(?:\.sat)?\.[su]\d+)\.(b?f16)\s+([%\w]+),\s*([%\w]+);"
)
_THROUGH_SINGLE = (
    "{{ .reg .f32 graft_single; cvt.f32.{2} graft_single, {4}; {0}{1}.f32 {3}, graft_single; }}"
)


def _widen_first(ptx: str) -> tuple[str, list[int]]:
    found = _TO_INTEGER.finditer(ptx) if _BETWEEN_HALVES.search(ptx) else ()
    return replace_all(ptx, ((each, _THROUGH_SINGLE.format(*each.groups(""))) for each in found))


ERRATUM = Erratum(
    id="half-to-integer",
    effect="wrong",
    fault="ptxas reads a float16's bits as a bfloat16, or the reverse, on the way to an integer, "
    "as from float8e4nv through bfloat16.",
    cure="Go through float32.",
    reports=(),
    targets=("cuda",),
    archs=range(90, 1000),
    in_gluon=True,
    edits={"ptx": _widen_first},
)
