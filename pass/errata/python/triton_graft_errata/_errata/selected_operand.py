"""ptxas makes `y = p ? f(z) : x` an instruction that overwrites `x` if `p` holds. Two of its later
rewrites then move a read of `x` past that. One pairs arithmetic on 16-bit floats, and the other
merges a `prmt` with the mask of its result.
"""

import re
from collections.abc import Iterator

from .._code import UNKNOWN_ZERO, replace_all, statements
from .._erratum import Erratum
from .._ptx import Flow, read_from_copies

_ARITHMETIC = re.compile(
    r"((?:@!?%?\w+\s+)?(?<![\w.])(?:add|sub|mul|fma|min|max|set)\.(?:\w+\.)*b?f16\s+%?\w+),([^;]*);"
)
_PERMUTATION = re.compile(r"((?:@!?%?\w+\s+)?prmt\.b32\s+%\w+),([^;]*,\s*\d\w*);")
#: Either group is a word of which only a part is taken.
_MASKING = re.compile(r"(?:and\.b32|cvt\.\w+\.u(?:8|32))\s+%\w+,\s*(%r\d+)|\},\s*(%r\d+);")
_SELECT = re.compile(r"selp\.[bsuf](?:16|32)\s+%?\w+,([^;]*);")
#: Inline assembly selects by a copy, which it may then overwrite.
_OVERWRITTEN = re.compile(r"mov\.\w+\s+(%?\w+),\s*(%\w+);\s*@!?%?\w+\s+\S+\s+\1,")
#: These give a value's bits, and so may cost no instruction. Arithmetic also absorbs the others.
_WORD_VIEW = re.compile(r"mov|cvt\.[su](16|32)\.[su](16|32)")
_HALF_VIEW = re.compile(rf"{_WORD_VIEW.pattern}|(neg|abs)\.b?f16|shr|prmt")
_ZEROS = (
    f"{UNKNOWN_ZERO} .reg .b32 graft_zero32; mov.b32 graft_zero32, graft_zero; "
    ".reg .b16 graft_zero16; cvt.u16.u32 graft_zero16, graft_zero;"
)
_COPY = "xor.b{bits} {copy}, {register}, graft_zero{bits};"


def _origins(text: str, view: re.Pattern[str], flow: Flow) -> set[str]:
    """The registers in the text, and those whose bits they hold."""
    found = set(re.findall(r"%rs?\d+", text))
    views = [each for register in found for each in flow.sources(register, view)]
    return found.union(*(each.registers for each in views if view.match(each.name)))


def _copy_for(
    readers: list[re.Match[str]], view: re.Pattern[str], ptx: str
) -> Iterator[tuple[re.Match[str], str]]:
    if not readers:
        return
    choices = [*_SELECT.findall(ptx), *(source for _, source in _OVERWRITTEN.findall(ptx))]
    selected = _origins(" ".join(choices), view, flow := Flow(ptx))
    for each in readers:
        at_risk = {
            register: 16 if register.startswith("%rs") else 32
            for register in re.findall(r"%rs?\d+", each[2])
            if not selected.isdisjoint(_origins(register, view, flow))
        }
        if at_risk:
            copies, operands = read_from_copies(each[2], at_risk, _COPY)
            yield each, f"{{ {_ZEROS} {copies}{each[1]},{operands}; }}"


def _masked_permutations(ptx: str) -> list[re.Match[str]]:
    if not (permutations := statements(_PERMUTATION, ptx, "prmt.b32")):
        return []
    masked = _origins(" ".join(map("".join, _MASKING.findall(ptx))), _WORD_VIEW, Flow(ptx))
    return [each for each in permutations if each[1].split()[-1] in masked]


def _copy_operands(ptx: str) -> tuple[str, list[int]]:
    halves = statements(_ARITHMETIC, ptx, "f16 ") + statements(_ARITHMETIC, ptx, "f16\t")
    edits = list(_copy_for(halves if len(halves) > 1 else [], _HALF_VIEW, ptx))
    return replace_all(ptx, [*edits, *_copy_for(_masked_permutations(ptx), _WORD_VIEW, ptx)])


ERRATUM = Erratum(
    id="selected-operand",
    effect="wrong",
    fault="If 16-bit floats or bytes go both into arithmetic and into a `where`, ptxas can give "
    "the arithmetic the result of the `where`.",
    cure="Give the arithmetic a copy.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _copy_operands},
)
