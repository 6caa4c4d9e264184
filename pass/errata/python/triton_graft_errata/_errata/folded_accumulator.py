"""As it folds operations on bits and integers, ptxas overlooks that a `wgmma` writes its
accumulator, and so works on what that held before. LLVM writes the negation and the `abs` of a dot
in this way.
"""

import re

from .._code import UNKNOWN_ZERO, replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, read_from_copies

#: ptxas folds these with whatever set the accumulator, and the others only with a constant.
_LOGIC = "or.b32", "and.b32", "not.b32", "lop3.b32"
_OTHERS = "selp.", "setp.", "add.s32", "sub.s32", ".lo.s32", "shl.b32", "shr.", "mov."
#: Only inline assembly has a `mov` with a predicate, or registers with names of its own.
_OPERATION = re.compile(
    r"((?:@!?%?\w+\s+|(?!mov\S+\s+%r\d+,))"
    r"(?<![\w.:])(?:(?:selp|mov)\.f|[a-z][\w.]*\.[bsu])32\s+%?\w+),([^;]*);"
)
_REGISTER = re.compile(r"%r\d+")
_COPY = re.compile("mov")
_MOVE = re.compile(r"mov\.[bsuf]32\s+(%r\d+),\s*(%r\d+);")
_ACCUMULATOR = re.compile(r"wgmma\.mma_async\S*\s+\{([^}]*)")
#: An `xor` with an unknown zero would itself be folded with the operation that follows.
_SELECTOR = f"{UNKNOWN_ZERO} add.u32 graft_zero, graft_zero, 0x3210;"
_PERMUTATION = "prmt.b32 {}, {}, 0, graft_zero;"


def _find_results(ptx: str) -> set[str]:
    """The registers that may hold a dot's result. Most kernels are then spared a Flow."""
    results = set(_REGISTER.findall(",".join(set(_ACCUMULATOR.findall(ptx)))))
    moves = _MOVE.findall(ptx) if results else []
    while copies := {copy for copy, source in moves if source in results} - results:
        results |= copies
    return results


def _may_be_folded(register: str, flow: Flow, is_logic: bool) -> bool:
    origins = [
        each
        for each in flow.sources(register, _COPY)
        if not (_COPY.match(each.name) and each.registers)
    ]
    others = [each for each in origins if not each.name.startswith("wgmma")]
    return len(others) < len(origins) and any(is_logic or not each.registers for each in others)


def _hide_results(ptx: str) -> tuple[str, list[int]]:
    results, edits = _find_results(ptx), []
    for word in (*_LOGIC, *_OTHERS) if results else ():
        for each in statements(_OPERATION, ptx, word):
            folded = {
                register: 32
                for register in _REGISTER.findall(each[2])
                if register in results and _may_be_folded(register, Flow(ptx), word in _LOGIC)
            }
            copies, operands = read_from_copies(each[2], folded, _PERMUTATION.format)
            if copies:
                edits.append((each, f"{{ {_SELECTOR} {copies}{each[1]},{operands}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="folded-accumulator",
    effect="wrong",
    fault="ptxas drops a dot whose result is negated, masked, shifted or selected, if it can "
    "tell what the accumulator held before, as in `-(tl.dot(a, b) + 3)`.",
    cure="Hide the dot's result from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(13, 1),
    targets=("cuda",),
    archs=range(90, 91),
    in_gluon=True,
    edits={"ptx": _hide_results},
)
