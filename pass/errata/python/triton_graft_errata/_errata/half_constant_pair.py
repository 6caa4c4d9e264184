"""ptxas keeps the sign of a 16-bit float apart as it pairs it with another, be it that of a
constant, a negation or an absolute value. If one instruction reads that float twice, as in `x + x`,
only one of its operands gets the sign.
"""

import re

from .._code import replace_all
from .._erratum import Erratum
from .._ptx import Definition, Flow, hidden

_PAIRING = re.compile(r"mov\.b32\s+(%r\d+),\s*\{(%rs\d+),\s*(%rs\d+)\};")
_ARITHMETIC = re.compile(r"\.b?f16x2\s+[%\w|]+,([^;]*,[^;]*);")
#: What ptxas may make part of the instruction that reads its result.
_ABSORBED = re.compile(r"mov\.b32|(neg|abs|mul)\.\S*f16x2")
_SIGN_CHANGE = re.compile(r"(neg|abs)\.b?f16x2\s+%\w+,\s*(%\w+);")
_COPY = re.compile("mov")
_NEGATIVE = re.compile(r"-|0x[89A-F]\w{3}")


def _is_negative_constant(source: Definition) -> bool:
    # A word may hold two halves.
    is_word = "32" in source.name and re.fullmatch(r"\s*[1-9]\d*", source.operands)
    return source.name.startswith(("mov", "selp")) and bool(
        is_word or _NEGATIVE.search(source.operands)
    )


def _hide_pairs(ptx: str) -> tuple[str, list[int]]:
    if "f16x2" not in ptx or not (pairings := list(_PAIRING.finditer(ptx))):
        return ptx, []
    flow = Flow(ptx)

    def halves_in(register: str) -> set[str]:
        pairs = (each for each in flow.sources(register, _ABSORBED) if "{" in each.operands)
        return {half for each in pairs for half in each.registers}

    read: set[str] = set()
    read_twice: set[str] = set()
    for operands in _ARITHMETIC.findall(ptx):
        seen: set[str] = set()
        for halves in map(halves_in, re.findall(r"%r\d+", operands)):
            read_twice |= seen & halves
            seen |= halves
        read |= seen
    changed = {half for _, word in _SIGN_CHANGE.findall(ptx) for half in halves_in(word)}

    def may_lose_its_sign(half: str) -> bool:
        sources = list(flow.sources(half, _COPY))
        is_computed = half in changed or not all(x.name.startswith(("ld", "mov")) for x in sources)
        # ptxas takes constants of one size for one half, whatever their registers.
        return (half in read_twice and is_computed) or (
            half in read and any(map(_is_negative_constant, sources))
        )

    edits = (
        (each, f"{each[0]} {hidden(each[1], each[1], 32)}")
        for each in pairings
        if any(map(may_lose_its_sign, each.group(2, 3)))
    )
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="half-constant-pair",
    effect="wrong",
    fault="ptxas loses the sign of a constant, a negation or an `abs` among 16-bit floats that an "
    "operation reads twice, as in `x + x`.",
    cure="Hide the pair of values from it.",
    reports=(),
    since=(3, 4),
    fixed_in_ptxas=(13, 4),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _hide_pairs},
)
