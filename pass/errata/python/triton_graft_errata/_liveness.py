"""Which of a function's variables may be read after each of its loops and branches."""

import ast
from typing import Any

from triton_graft.language import Builder

from . import _loops


def _live_before(statements: list[ast.stmt], live: set[str]) -> set[str]:
    """The names whose values may yet be read."""
    for node in reversed(statements):
        if isinstance(node, ast.For | ast.While):
            live = _live_before(node.orelse, live)
            counter = {getattr(getattr(node, "target", None), "id", "")}
            vars(node)["counter_is_read"] = bool(counter & live)
            live = live | _loops.read_by(node.iter if isinstance(node, ast.For) else node.test)
            for _ in range(2):  # The second time sees what the next trip reads.
                live = live | (_live_before(node.body, live) - counter)
        elif isinstance(node, ast.If):
            vars(node)["read_later"] = live
            branches = (_live_before(each, live) for each in (node.body, node.orelse))
            live = _loops.read_by(node.test).union(*branches)
        elif isinstance(node, ast.With):
            live = _live_before(node.body, live).union(*map(_loops.read_by, node.items))
        elif isinstance(node, ast.AugAssign):
            live = live | _loops.read_by(node) | _loops.assigned_in([node])
        elif isinstance(node, ast.Assign):
            live = (live - _loops.assigned_in([node])) | _loops.read_by(node)
        else:
            live = live | _loops.read_by(node)
    return live


def mark(builder: Builder, function: ast.FunctionDef) -> Any:
    """Gives each loop `counter_is_read`, and each branch the names that are `read_later`."""
    # Most helpers have neither.
    if "is_marked" not in vars(function) and any(hasattr(each, "body") for each in function.body):
        vars(function)["is_marked"] = True
        _live_before(function.body, set())
    return NotImplemented
