"""ptxas negates a 16-bit integer in 32 bits, and then takes the result to fit in 16. That of
-32768 does not. An `and` that changes nothing makes it cut the result.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum

_NEGATION = re.compile(r"(?:neg|abs)\.s16\s+(%\w+),[^;]*;|sub\.s16\s+(%\w+),\s*0,[^;]*;")


def _cut_results(ptx: str) -> tuple[str, list[int]]:
    edits = (
        (each, "{0} and.b16 {1}, {1}, -1;".format(each[0], each[1] or each[2]))
        for each in statements(_NEGATION, ptx, ".s16")
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="short-minimum",
    effect="wrong",
    fault="ptxas takes `-x` and `abs(x)` of an `int16` of -32768 for +32768 as it widens, compares "
    "or divides them.",
    cure="Cut the result to 16 bits.",
    reports=(),
    fixed_in_ptxas=(13, 3),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _cut_results},
)
