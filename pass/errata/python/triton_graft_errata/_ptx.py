"""Follows values and loops through PTX, for the cures that edit it."""

import collections
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ._code import UNKNOWN_ZERO

_INSTRUCTION = re.compile(r"([a-z][\w.:]*)\s+(\{[^};]*\}|%[\w|%]+),([^;]*);")
_REGISTER = re.compile(r"%\w+")
LABEL = re.compile(r"\n(\$L__BB\w+):")
_JUMP = re.compile(r"bra(?:\.uni)?\s+(\$L__BB\w+)")
_READS_MEMORY = re.compile(r"ld(?!\.param)|atom|\w*mma|tcgen05")


class Definition(NamedTuple):
    name: str
    operands: str

    @property
    def registers(self) -> list[str]:
        return _REGISTER.findall(self.operands)


@functools.lru_cache(1)
def _find_definitions(ptx: str) -> dict[str, list[Definition]]:
    """Several errata may ask of one text."""
    definitions = collections.defaultdict(list)
    for name, results, operands in _INSTRUCTION.findall(ptx):
        for result in _REGISTER.findall(results):
            definitions[result].append(Definition(name, operands))
    return dict(definitions)


class Flow:
    """The instructions that write each register, in whatever order they run."""

    def __init__(self, ptx: str) -> None:
        self._definitions = _find_definitions(ptx)

    def writers(self, register: str) -> list[Definition]:
        return self._definitions.get(register, [])

    def sources(self, register: str, through: re.Pattern[str]) -> Iterator[Definition]:
        """What writes the register, and what feeds those whose names match `through`."""
        seen, waiting = {register}, [register]
        while waiting:
            for each in self.writers(waiting.pop()):
                yield each
                if through.match(each.name):
                    waiting += set(each.registers) - seen
                    seen.update(each.registers)

    def foreseeable(self) -> set[str]:
        """The registers that depend on no memory on some path, such as a loop's first trip."""
        written = self._definitions
        computed = {
            register: writers
            for register, writers in written.items()
            if not any(_READS_MEMORY.match(each.name) for each in writers)
        }
        unknown = set(written)
        while True:
            before = len(unknown)
            for register, writers in computed.items():
                if register in unknown and any(unknown.isdisjoint(x.registers) for x in writers):
                    unknown.remove(register)
            if len(unknown) == before:
                return written.keys() - unknown


def find_loops(ptx: str) -> set[tuple[int, int]]:
    """Their spans of text. One loop may have several jumps back, whose spans then cross."""
    labels = {each[1]: each.start() for each in LABEL.finditer(ptx)}
    spans = sorted((labels[each[1]], each.end()) for each in _JUMP.finditer(ptx))
    spans = [(start, end) for start, end in spans if start < end]
    loops = set(spans)
    for start, end in spans:
        for other_start, other_end in spans:
            if start <= other_start < end < other_end:
                end = other_end
        loops.add((start, end))
    return loops


def hidden(result: str, value: str, bits: int | str) -> str:
    """PTX that copies a value in such a way that ptxas cannot see how it was made."""
    if int(bits) == 32:
        return f"{{ {UNKNOWN_ZERO} xor.b32 {result}, {value}, graft_zero; }}"
    narrow = f".reg .b{bits} graft_nothing; cvt.u{bits}.u32 graft_nothing, graft_zero;"
    return f"{{ {UNKNOWN_ZERO} {narrow} xor.b{bits} {result}, {value}, graft_nothing; }}"


def read_from_copies(
    operands: str, bits: Mapping[str, int | str], copying: Callable[[str, str, int | str], str]
) -> tuple[str, str]:
    """PTX that copies each register of `bits`, and the operands with the copies in their place.

    `copying` writes the code for one, and takes what `hidden` takes.
    """
    copies = ""
    for register, width in bits.items():
        copy = f"graft_{register[1:]}"
        copies += f".reg .b{width} {copy}; {copying(copy, register, width)} "
        operands = re.sub(rf"{register}\b", copy, operands)
    return copies, operands
