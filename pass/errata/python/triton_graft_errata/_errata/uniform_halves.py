"""ptxas may keep a word that is the same in all threads in a uniform register. If a loop carries
that word, and `mov` then splits it, ptxas reads the upper half from the next register.
"""

import collections
import re

from .._code import replace_all
from .._erratum import Erratum

_SPLIT = re.compile(r"mov\.b32\s+\{(%rs\d+|_),\s*(%rs\d+)\},\s*(%r\d+);")
#: LLVM starts what a loop carries in this way.
_CARRIED = re.compile(r"mov\.b32\s+(%r\d+),\s*[-%\w]+;")
_INSTRUCTION = re.compile(r"([a-z][\w.:]*)\s+(\{[^}]*\}|%\w+),([^;]*);")
_REGISTER = re.compile(r"%\w+")
_VARYING = re.compile(r"%tid|%laneid|ld\.(?!param)|ldmatrix|atom|mma")


def _uniform_among(registers: set[str], ptx: str) -> set[str]:
    sources: dict[str, list[str]] = collections.defaultdict(list)
    for name, results, operands in _INSTRUCTION.findall(ptx):
        for result in _REGISTER.findall(results):
            sources[result] += [name, *_REGISTER.findall(operands)]

    def is_uniform(register: str) -> bool:
        seen, waiting = {register}, [register]
        while waiting:
            if _VARYING.match(each := waiting.pop()):
                return False
            waiting += set(sources[each]) - seen
            seen.update(sources[each])
        return True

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
