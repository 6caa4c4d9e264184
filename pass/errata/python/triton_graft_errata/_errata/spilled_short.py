"""ptxas spills a 16-bit register that a branch or a loop sets into two bytes of the stack, and may
then reload it before it has stored it. One that it spills as a word keeps its order.
"""

import collections
import re

from .._code import replace_all
from .._erratum import Erratum

_DECLARATION = re.compile(r"\.reg \.b16\s+%rs(<\d+>);")
#: Inline assembly may set a register twice or break a statement over lines, so it is taken whole.
_CODE = re.compile(r"// begin inline asm(?s:.*?)// end inline asm\n|\t(?=.*%rs\d)[^./].*\n")
_RESULTS = re.compile(r"[a-z]\.[\w.:]+\s+(%rs\d+|\{[^};]*\}),")
_SHORT = re.compile(r"%rs(\d+)")


def _written(code: str) -> set[str]:
    return set(_SHORT.findall(" ".join(_RESULTS.findall(code))))


def _carry_as_words(ptx: str) -> tuple[str, list[int]]:
    if "$L__BB" not in ptx or "%rs" not in ptx:
        return ptx, []
    pieces = [(each, _written(each[0])) for each in _CODE.finditer(ptx) if "%rs" in each[0]]
    counts = collections.Counter(number for _, written in pieces for number in written)
    if not (carried := {number for number, count in counts.items() if count > 1}):
        return ptx, []
    edits = []
    for code, written in pieces:
        # ptxas drops the conversion of a register that the code does not read.
        if named := sorted(carried.intersection(_SHORT.findall(code[0]))):
            before = (f"\tcvt.u16.u32 %rs{it}, graft_word{it};\n" for it in named)
            after = (f"\tcvt.u32.u16 graft_word{it}, %rs{it};\n" for it in named if it in written)
            edits.append((code, "".join([*before, code[0], *after])))
    cured, offsets = replace_all(ptx, edits)
    return _DECLARATION.sub(r"\g<0> .reg .b32 graft_word\1;", cured), offsets[-1:]


ERRATUM = Erratum(
    id="spilled-short",
    effect="wrong",
    fault="With few registers, ptxas can lose 8- or 16-bit values that a branch or a loop gives.",
    cure="Carry them in 32-bit registers.",
    reports=(),
    fixed_in_ptxas=(12, 9),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _carry_as_words},
)
