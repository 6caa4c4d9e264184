"""Reads chains of exceptions from text, as Python or pytest prints them."""

import dataclasses
import re
from typing import NamedTuple

from .._portable.exceptions import clip
from .._portable.trace import Record

HEADING = "Traceback (most recent call last):"

_MAX_TEXT, _MAX_LINE = 400_000, 2000
_SEPARATOR = re.compile(
    r"^(The above exception was the direct cause|During handling of the above exception).*$", re.M
)
_PYTHON_FRAME = re.compile(r'\s*File "([^"]+)", line (\d+),? in (\S+)')
_PYTEST_FRAME = re.compile(r"(\S[^:]*\.py|<[^>]+>):(\d+):(?: in (\S+)| \w*| ?)$")
_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*(_?[A-Z]\w*)(?::(?: |$)|$)")


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    code: str = ""
    #: With its class, which only a live exception tells.
    qualified: str = ""


@dataclasses.dataclass
class Link:
    """One exception of a chain. The next link is its cause or its context."""

    type: str
    message: str
    #: Outermost first.
    frames: list[Frame] = dataclasses.field(default_factory=list)
    has_cause: bool = False
    #: The function that the front end was in, and the kind of syntax that it was at. Only a live
    #: exception tells them.
    compiling: str = ""
    syntax: str = ""
    #: The source that pytest shows for the frames.
    listing: str = ""

    @property
    def headline(self) -> str:
        first = self.message.strip().partition("\n")[0].strip()[:_MAX_LINE]
        return f"{self.type}: {first}".strip(": ") if first else self.type


def from_records(records: list[Record]) -> list[Link]:
    return [Link(**{**each, "frames": [Frame(*x) for x in each["frames"]]}) for each in records]


def stack_dump(text: str) -> list[Frame]:
    """The stack that `faulthandler` printed, of the current thread or else of the main one."""
    threads = re.split(
        r"^((?:Current thread|Thread|Stack) .*most recent call first\):)", text, flags=re.M
    )
    stacks = list(zip(threads[1::2], threads[2::2]))
    stack = next((x for name, x in stacks if name[0] == "C"), stacks[-1][1] if stacks else "")
    found = map(_PYTHON_FRAME.match, stack.splitlines())
    return [Frame(each[1], int(each[2]), each[3]) for each in found if each][::-1]


def _exception(lines: list[str], frames: list[Frame]) -> Link:
    text = "\n".join(lines).strip("\n")
    if found := _EXCEPTION.match(text.partition("\n")[0]):
        return Link(found[1], text[found.end() :], frames)
    return Link("AssertionError" if text.startswith("assert ") else "", text, frames)


def _from_python(lines: list[str]) -> Link:
    frames = []
    for index, line in enumerate(lines):
        if found := _PYTHON_FRAME.match(line):
            code = "".join(x for x in lines[index + 1 : index + 2] if x.startswith("    "))
            frames.append(Frame(found[1], int(found[2]), found[3], code.strip()))
        elif frames and line[:1].strip():
            return _exception(lines[index:], frames)
    # With no frames, it may be anything that a program printed.
    starts = [i for i, line in enumerate(lines) if re.match(r"[\w.]*(Error|Exception)\b", line)]
    last = [line for line in lines if line.strip()][-1:]
    return _exception(lines[starts[0] :] if starts else last, frames)


def _from_pytest(lines: list[str]) -> Link:
    """The long style lists a function, marks a line, and then says where that is."""
    frames, function, code, marked, listing = [], "", "", [], []
    # JUnit XML loses the first line's indentation.
    if lines[0].startswith(("def ", "async def ", "@")):
        lines = [f"    {lines[0]}", *lines[1:]]
    for index, line in enumerate(lines):
        if re.match(r"E( {3}|$)", line):
            marked.append(line[1:])
        elif found := _PYTEST_FRAME.match(line):
            if found[3]:
                function, code = found[3], "".join(lines[index + 1 : index + 2])
            frames.append(Frame(found[1], int(found[2]), function or "<module>", code.strip()))
            function = code = ""
        elif line.startswith((">", "    ")):
            listing.append(line[1:])
            code = line[1:] if line[0] == ">" else code
            if not function and (found := re.match(r">?\s+(?:async )?def (\w+)", line)):
                function = found[1]
    margin = len(marked[0]) - len(marked[0].lstrip())
    link = _exception([line[margin:] for line in marked], frames)
    link.listing = "\n".join(listing)
    return link


def _first_of_group(text: str) -> str:
    """Python draws a frame around the exceptions of a group."""
    parts = re.split(r"^ *\+[-+]*-+ (?:\d+ -+)?$", text, flags=re.M)
    if len(parts) == 1 or "Exception Group" not in parts[0]:
        return text
    inner = next((part for part in parts if "ExceptionGroup" not in part), parts[-1])
    return re.sub(r"^ *\| ?", "", inner, flags=re.M)


def parse(text: str) -> list[Link]:
    """The exception that was seen last comes first."""
    text = re.sub(r"(?:\x1b|#x1B)\[[\d;]*m", "", clip(text, _MAX_TEXT))
    text = _first_of_group("\n".join(line[:_MAX_LINE] for line in text.splitlines()))
    parts, links = _SEPARATOR.split(text), []
    for joint, part in zip(["", *parts[1::2]], parts[::2]):
        lines = part.splitlines()
        is_pytests = any(line.startswith("E   ") for line in lines)
        if not is_pytests and HEADING in part:
            lines = part[part.rindex(HEADING) :].splitlines()[1:]
        links.append(_from_pytest(lines) if is_pytests else _from_python(lines))
        links[-1].has_cause = joint.startswith("The above")
    return links[::-1]
