"""Tells a use of an old name from a test of whether it exists.

Code that tests for an API has a path for its absence, and that path works today. Answering yes
would move it to the old path, so a probe sees Triton as it is.
"""

import ast
import dis
import functools
import linecache
from types import FrameType

from ._guards import catches, recovered


def is_probe(frame: FrameType) -> bool:
    """Whether the attribute access that `frame` is executing is a feature test."""
    # Of the calls that fetch an attribute, only getattr without a default needs it to exist.
    return is_guarded(frame, "AttributeError") or is_other_call(frame)


def is_guarded(frame: FrameType, error: str) -> bool:
    recovers = _lines(frame.f_code.co_filename)[0].get(frame.f_lineno, set())
    return catches(recovers, "ImportError" if opcode(frame) == "IMPORT_FROM" else error)


def is_other_call(frame: FrameType) -> bool:
    """Whether `frame` is in a call, and not one that imports or fetches without a default."""
    current, strict_calls = opcode(frame), _lines(frame.f_code.co_filename)[1]
    return "CALL" in current and "INTRINSIC" not in current and frame.f_lineno not in strict_calls


def opcode(frame: FrameType) -> str:
    code, offset = frame.f_code.co_code, frame.f_lasti
    while dis.opname[code[offset]] == "CACHE":
        offset -= 2
    return dis.opname[code[offset]]


@functools.cache
def _lines(path: str) -> tuple[dict[int, set[str]], set[int]]:
    """The errors that each line recovers from, and the lines that fetch without a default."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):  # The file has changed since it was imported.
        return {}, set()
    guarded: dict[int, set[str]] = {}
    strict: set[int] = set()
    lenient: set[int] = set()
    for node in ast.walk(tree):  # Outer nodes come first.
        if isinstance(node, ast.Try | ast.With) and (errors := recovered(node)):
            for line in (line for it in node.body for line in _span(it)):
                guarded[line] = guarded.get(line, set()) | errors
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            # A function's body runs later, outside the guard.
            for line in (line for it in node.body for line in _span(it)):
                guarded.pop(line, None)
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            if name in ("import_module", "__import__") or (name, len(node.args)) == ("getattr", 2):
                strict.update(_span(node))
            elif name in ("getattr", "hasattr"):
                lenient.update(_span(node))
    return guarded, strict - lenient


def _span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
