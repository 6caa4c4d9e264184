"""Where a running program is: its line, that line's callers, and the trips of its loops."""

import linecache
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType, TracebackType

Line = tuple[str, int]
# The program, and then the text and the trips of `graft_pause` in runtime/KernelABI.h.
RawPosition = tuple[tuple[int, int, int], bytes, tuple[int, ...]]

_MAX_PROGRAMS_SHOWN = 4


def _parse_line(text: str) -> Line:
    file, _, number = text.rpartition(":")
    return file, int(number)


def _enclosing_function(file: str, number: int) -> tuple[str, int] | None:
    """The name and the line of the last `def` up to that line. Kernels nest no functions."""
    for candidate in range(number, 0, -1):
        if match := re.match(r"\s*def\s+(\w+)", linecache.getline(file, candidate)):
            return match[1], candidate
    return None


def _never_run() -> Iterator[None]:
    yield


@dataclass(frozen=True)
class Position:
    program: tuple[int, int, int]
    lines: tuple[Line, ...]
    """The line, and then its callers."""
    loops: tuple[tuple[Line, int], ...] = ()
    """Each loop around it with its trip, counted from 0. The innermost is first."""

    @classmethod
    def parse(cls, raw: RawPosition) -> "Position":
        program, text, trips = raw
        calls, *loops = os.fsdecode(text).split("\nloop ")
        lines = tuple(map(_parse_line, calls.split("\ncall ")))
        return cls(program, lines, tuple(zip(map(_parse_line, loops), trips, strict=True)))

    def surroundings(self) -> list[str]:
        """A phrase for each caller and each loop."""
        callers = [f"called from {file}:{number}" for file, number in self.lines[1:]]
        return callers + [f"on trip {trip} of the loop at {f}:{n}" for (f, n), trip in self.loops]

    def __str__(self) -> str:
        file, number = self.lines[0]
        here = f"at {file}:{number} in program {self.program}".removeprefix("at unknown:0 ")
        return "\n    ".join([here, *self.surroundings()])

    def traceback(self, kernel: str, inner: TracebackType | None) -> TracebackType | None:
        """`inner`, under a frame for each of the lines, as if Python had been running them."""
        for file, number in filter(lambda line: line[1], self.lines):
            name, first = _enclosing_function(file, number) or (kernel, number)
            code = _never_run.__code__.replace(co_filename=file, co_name=name, co_firstlineno=first)
            inner = TracebackType(inner, FunctionType(code, {})().gi_frame, -1, number)
        return inner


def describe_all(positions: Sequence[RawPosition]) -> str:
    """Indented lines for the first programs, preferring those on different lines."""
    ordered = sorted(positions)
    first_on_line = sorted({raw[1]: raw for raw in reversed(ordered)}.values())
    shown = sorted(list(dict.fromkeys(first_on_line + ordered))[:_MAX_PROGRAMS_SHOWN])
    text = "".join(f"\n  {Position.parse(raw)}" for raw in shown)
    others = len(ordered) - len(shown)
    return text + (f"\n  and in {others} more programs" if others else "")
