"""As it folds bitwise operations, ptxas overlooks that a `wgmma` writes its accumulator, and so
works on what that held before. LLVM writes the negation and the `abs` of a dot in this way.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow

_LOGIC = re.compile(r"((?:@!?%\w+\s+)?\b(?:xor|and|or|not|lop3)\.b32\s+%\w+),([^;]*);")
_REGISTER = re.compile(r"%r\d+")
_COPY = re.compile("mov")
_MOVE = re.compile(r"mov\.b32\s+(%r\d+),\s*(%r\d+);")
_ACCUMULATOR = re.compile(r"wgmma\.mma_async\S*\s+\{([^}]*)")
#: An `xor` with an unknown zero would itself be folded with the operation that follows.
_SELECTOR = f"{UNKNOWN_ZERO} add.u32 graft_zero, graft_zero, 0x3210;"


def _find_results(ptx: str) -> set[str]:
    """The registers that may hold a dot's result. Most kernels are then spared a Flow."""
    results = set(_REGISTER.findall(",".join(set(_ACCUMULATOR.findall(ptx)))))
    moves = _MOVE.findall(ptx) if results else []
    while copies := {copy for copy, source in moves if source in results} - results:
        results |= copies
    return results


def _was_set_before_a_dot(register: str, flow: Flow) -> bool:
    sources = flow.sources(register, _COPY)
    origins = {
        x.name.startswith("wgmma") for x in sources if not (_COPY.match(x.name) and x.registers)
    }
    return origins == {True, False}


def _hide_results(ptx: str) -> tuple[str, list[int]]:
    results, edits = _find_results(ptx), []
    words = ("or.b32", "and.b32", "not.b32", "lop3.b32") if results else ()
    for each in (found for word in words for found in statements(_LOGIC, ptx, word)):
        operands, copies = each[2], ""
        for register in dict.fromkeys(_REGISTER.findall(operands)):
            if register in results and _was_set_before_a_dot(register, Flow(ptx)):
                copy = f"graft_{register[1:]}"
                copies += f".reg .b32 {copy}; prmt.b32 {copy}, {register}, 0, graft_zero; "
                operands = re.sub(rf"{register}\b", copy, operands)
        if copies:
            edits.append((each, f"{{ {_SELECTOR} {copies}{each[1]},{operands}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="folded-accumulator",
    effect="wrong",
    fault="ptxas drops a dot whose result is negated or masked, if it can tell what the "
    "accumulator held before, as in `-(tl.dot(a, b) + 3)`.",
    cure="Hide the dot's result from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(13, 1),
    targets=("cuda",),
    archs=range(90, 91),
    in_gluon=True,
    edits={"ptx": _hide_results},
)
