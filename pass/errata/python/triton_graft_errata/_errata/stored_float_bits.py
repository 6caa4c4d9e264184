"""ptxas gives a register the type of the instruction that writes it. If a store is narrower than a
register of floats, it converts the number where it should cut the bits. A copy has no such type.
"""

import re

from .._code import replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, read_from_copies

_NARROWING = re.compile(
    r"((?:@!?%\w+\s+)?\bst\.[\w.:]+\.[bsu](?:8\s+\[[^]]*\],(?=[\s{]*%r)"
    r"|16\s+\[[^]]*\],(?=[^;]*%rd?\d)|32\s+\[[^]]*\],(?=[^;]*%rd\d)))([^;]*);"
)
_REGISTER = re.compile(r"%(rs|r|rd)\d+")
_BITS = {"rs": 16, "r": 32, "rd": 64}
_GIVES_A_FLOAT = re.compile(r"cvt.*\.b?f\d+\.\w+$|(?!cvt).*\.b?f\d+$")


def _store_copies(ptx: str) -> tuple[str, list[int]]:
    if not (stores := statements(_NARROWING, ptx, "st.")):
        return ptx, []
    flow, edits = Flow(ptx), []
    for store in stores:
        floats = {
            each[0]: _BITS[each[1]]
            for each in _REGISTER.finditer(store[2])
            if any(_GIVES_A_FLOAT.match(source.name) for source in flow.writers(each[0]))
        }
        copies, values = read_from_copies(store[2], floats, "mov.b{2} {0}, {1};".format)
        if copies:
            edits.append((store, f"{{ {copies}{store[1]}{values}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="stored-float-bits",
    effect="wrong",
    fault="ptxas stores a float's value as an integer in place of its low bits, after a bitcast "
    "and a cast to a narrower integer.",
    cure="Store a copy.",
    reports=(),
    fixed_in_ptxas=(13, 1),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _store_copies},
)
