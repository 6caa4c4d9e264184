"""Scans the kernels that a program builds as strings. They are reported, and never rewritten."""

import ast
import re
from collections.abc import Callable, Iterator

from ... import _catalog
from ..files import UNREADABLE
from ..module import Finding, Module
from ..source import Source
from . import templates, texts
from .texts import HOLE, Text

# Gives the findings of a module that stands alone.
Scanner = Callable[[Source], list[Finding]]

_MENTION = re.compile(r"tl\.|triton")
_SURELY_TRITON = re.compile(
    rb"triton|tl\.(arange|constexpr|load|make_block_ptr|program_id|store)", re.I
)
_REASON = "it is in a string or a template"


def _scan(text: Text, scanner: Scanner) -> Iterator[tuple[Finding, int]]:
    """Each finding, with its line in the file."""
    if not (code := templates.module_of(text)):
        return
    try:
        source = templates.source_of(code)
    except UNREADABLE:  # A statement that parses alone may be refused inside a function.
        return
    for finding in scanner(source):
        node, start = finding.node, source.start(finding.node)
        # A hole may stand for any number of arguments or values.
        is_counted = isinstance(node, ast.Call | ast.Assign)
        if is_counted and finding.change is not _catalog.BLOCK_POINTER:
            if HOLE in code.characters[start : source.end(node)]:
                continue
        # One that has a line is in a string of the string.
        yield (
            finding,
            code.lines[source.line_start(finding.line + 1) - 1 if finding.line else start],
        )


def _reported(finding: Finding, node: ast.expr, line: int) -> Finding:
    what = re.sub(r" \(line \d+\)", "", finding.what)  # That line is one of the string.
    return Finding(
        node, what, finding.change, reason=_REASON, line=line, is_certain=finding.is_certain
    )


def find(module: Module, scanner: Scanner) -> Iterator[Finding]:
    if not _SURELY_TRITON.search(module.source.data):
        return
    for nodes, text in texts.gather(module, _MENTION):
        for finding, line in _scan(text, scanner):
            node = next(it for it in nodes if line <= (it.end_lineno or 0) or it is nodes[-1])
            yield _reported(finding, node, line)


def find_in_template(data: bytes, scanner: Scanner) -> list[Finding]:
    """For a whole file, such as one of Jinja."""
    rows = (it.decode("utf-8-sig", "replace") + "\n" for it in data.splitlines())
    text = Text.join(Text.at(row, line) for line, row in enumerate(rows, 1))
    found = _scan(text, scanner) if _SURELY_TRITON.search(data) else ()
    return [_reported(it, ast.Constant(""), line) for it, line in found]
