"""ptxas makes `y = p ? f(z) : x` an instruction that overwrites `x` if `p` holds. Its rewrites of
halves and bytes then move other reads of `x` past that, as they pair two operations or merge a
`prmt` with a mask. Nothing else reads a copy, so that may be overwritten.
"""

import collections
import re
from collections.abc import Iterable

from .._code import replace_all, statements
from .._erratum import Erratum
from .._ptx import hidden, read_from_copies

#: A select of a constant stays one.
_SELECT = re.compile(
    r"((?:@!?%?\w+\s+)?selp\.[bsuf](16|32)\s+%?\w+),(\s*%?[a-z]\w*,\s*%?[a-z]\w*,[^;]*);"
)
#: Inline assembly selects by a copy, which it may then overwrite. A load does no such harm.
_OVERWRITTEN = re.compile(
    r"mov\.[bsuf](16|32)\s+(%?\w+),\s*(%\w+);(?=\s*@!?%?\w+\s+(?!ld|atom)\S+\s+\2,)"
)
_REGISTER = re.compile(r"%rs?\d+")
#: One of the groups is a word of which only a part is taken.
_CUTTING = re.compile(r"cvt\.\w+\.u(?:8|32)\s+%?\w+,\s*(%r\d+)|\},\s*(%r\d+);")
_MASKING = re.compile(r"and\.b32\s+%\w+,\s*(%r\d+)")
_VIEW = re.compile(r"(?:mov\.\w+|cvt\.[su]32\.[su]16)\s+(%r\d+),([^;]*);")
_PICKING = re.compile(r"prmt\.b32\s+(%r\d+),([^;]*);")


class _Words:
    """Which 32-bit registers hold halves or bytes. A `Flow` would take several times as long."""

    def __init__(self, ptx: str) -> None:
        self._views: dict[str, list[str]] = collections.defaultdict(list)
        for word, operands in _VIEW.findall(ptx):
            self._views[word] += _REGISTER.findall(operands)
        cut = self._with_origins(map("".join, _CUTTING.findall(ptx)))
        masked = cut | self._with_origins(_MASKING.findall(ptx))
        picked = " ".join(operands for word, operands in _PICKING.findall(ptx) if word in masked)
        self._packed = cut | self._with_origins(_REGISTER.findall(picked))

    def _with_origins(self, registers: Iterable[str]) -> set[str]:
        """The registers, and those whose bits they hold."""
        found = fresh = set(registers)
        while fresh := {each for word in fresh for each in self._views.get(word, ())} - found:
            found |= fresh
        return found

    def is_narrow(self, register: str) -> bool:
        origins = self._with_origins([register])
        return any(each.startswith("%rs") or each in self._packed for each in origins)


def _select_copies(ptx: str) -> tuple[str, list[int]]:
    selects, moves = statements(_SELECT, ptx, "selp."), list(_OVERWRITTEN.finditer(ptx))
    if not (selects or moves) or not ("%rs" in ptx or "prmt" in ptx):
        return ptx, []
    is_narrow = _Words(ptx).is_narrow
    edits = [(it, f"{it[0]} {hidden(it[2], it[2], it[1])}") for it in moves if is_narrow(it[3])]
    for select in selects:
        start, bits, operands = select.groups()
        if narrow := dict.fromkeys(filter(is_narrow, _REGISTER.findall(operands)), bits):
            copies, operands = read_from_copies(operands, narrow, hidden)
            edits.append((select, f"{{ {copies}{start},{operands}; }}"))
    return replace_all(ptx, edits)


ERRATUM = Erratum(
    id="selected-operand",
    effect="wrong",
    fault="If 8- or 16-bit values go both into arithmetic and into a `where`, ptxas can give the "
    "arithmetic the result of the `where`.",
    cure="Give the `where` copies.",
    reports=(),
    targets=("cuda",),
    in_gluon=True,
    edits={"ptx": _select_copies},
)
