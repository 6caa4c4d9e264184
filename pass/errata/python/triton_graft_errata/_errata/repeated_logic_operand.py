"""As ptxas merges a `lop3` with the logic that follows it, it lists each register once, but keeps
a truth table in which the repeated one has two places.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import hidden

_LOGIC = re.compile(r"((?:@!?[%\w]+\s+)?lop3\.b32\s+[%\w]+)\s*,([^;]*)(,[^,;]*);")


def _copy_repeats(ptx: str) -> tuple[str, list[int]]:
    edits = []
    for each in _LOGIC.finditer(ptx) if "lop3" in ptx else ():
        operands, copies = [operand.strip() for operand in each[2].split(",")], ""
        for at, operand in enumerate(operands):
            if operand in operands[:at] and not re.match(r"[-\d]", operand):
                operands[at] = f"graft_copy{at}"
                copies += f".reg .b32 {operands[at]}; {hidden(operands[at], operand, 32)} "
        if copies:
            edits.append((each, f"{{ {copies}{each[1]}, {', '.join(operands)}{each[3]}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="repeated-logic-operand",
    effect="wrong",
    fault="ptxas miscompiles a `lop3` in inline assembly that is given one value twice.",
    cure="Give it a copy.",
    reports=(),
    fixed_in_ptxas=(13, 4),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _copy_repeats},
)
