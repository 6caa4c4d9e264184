"""Tells a use of an old name from a test of whether it exists.

Code that tests for an API has a path for its absence, and that path works today. Answering yes
would move it to the old path, so a probe sees Triton as it is.
"""

import ast
import dis
import functools
import linecache
from types import FrameType

from ._guards import guarded_bodies


def is_probe(frame: FrameType) -> bool:
    """Whether the attribute access or import that `frame` is executing is a feature test."""
    guarded, strict_calls = _lines(frame.f_code.co_filename)
    if frame.f_lineno in guarded:
        return True
    # Of the calls that fetch an attribute, only getattr without a default needs it to exist.
    current = opcode(frame)
    return "CALL" in current and "INTRINSIC" not in current and frame.f_lineno not in strict_calls


def opcode(frame: FrameType) -> str:
    code, offset = frame.f_code.co_code, frame.f_lasti
    while dis.opname[code[offset]] == "CACHE":
        offset -= 2
    return dis.opname[code[offset]]


@functools.cache
def _lines(path: str) -> tuple[set[int], set[int]]:
    """The lines under a guard, and those that fetch by name without a default."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):  # The file has changed since it was imported.
        return set(), set()
    guarded = {line for node in guarded_bodies(tree) for line in _span(node)}
    strict: set[int] = set()
    lenient: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if name in ("import_module", "__import__") or (name, len(node.args)) == ("getattr", 2):
                strict.update(_span(node))
            elif name in ("getattr", "hasattr"):
                lenient.update(_span(node))
    return guarded, strict - lenient


def _span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
