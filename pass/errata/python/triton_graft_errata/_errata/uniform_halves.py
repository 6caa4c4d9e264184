"""ptxas may keep a word that is the same in all threads in a uniform register. If a loop carries
that word, and `mov` then splits it, ptxas reads the upper half from the next register.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Flow

_SPLIT = re.compile(r"mov\.b32\s+\{(%rs\d+|_),\s*(%rs\d+)\},\s*(%r\d+);")
#: LLVM starts what a loop carries in this way.
_CARRIED = re.compile(r"mov\.b32\s+(%r\d+),\s*[-%\w]+;")
_VARYING = re.compile(r"%tid|%laneid|ld\.(?!param)|ldmatrix|atom|mma")
_ANY = re.compile("")


def _uniform_among(registers: set[str], ptx: str) -> set[str]:
    flow = Flow(ptx)

    def is_uniform(register: str) -> bool:
        sources = flow.sources(register, through=_ANY)
        return not any(_VARYING.match(x) for each in sources for x in (each.name, *each.registers))

    return set(filter(is_uniform, registers))


def _by_shifting(split: re.Match[str]) -> str:
    low, high, word = split.groups()
    lower = f"cvt.u16.u32 {low}, {word}; " * (low != "_")
    upper = f"shr.u32 graft_high, {word}, 16; cvt.u16.u32 {high}, graft_high;"
    return f"{{ .reg .b32 graft_high; {lower}{upper} }}"


def _shift_halves_out(ptx: str) -> tuple[str, list[int]]:
    splits = list(_SPLIT.finditer(ptx))
    if not splits or not (words := {x[3] for x in splits}.intersection(_CARRIED.findall(ptx))):
        return ptx, []
    words = _uniform_among(words, ptx)
    return replace_all(ptx, ((each, _by_shifting(each)) for each in splits if each[3] in words))


ERRATUM = Erratum(
    id="uniform-halves",
    effect="wrong",
    fault="ptxas can lose half of a narrow block in a loop, if all threads hold the same.",
    cure="Take the halves apart by a shift.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _shift_halves_out},
)
