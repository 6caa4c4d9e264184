"""Works out which branches of a file a Triton release takes, without running the file."""

import ast
from pathlib import Path

from ..module import Branch, Module
from .statements import Locator, Parser, Tracer

__all__ = ["Release"]


class Release:
    """Marks the branches of files for one release."""

    def __init__(self, release: str, locate: Locator, parse: Parser) -> None:
        self._tracers = [Tracer(f"{release}.{patch}", locate, parse) for patch in (0, 1)]

    def branches(self, path: Path, module: Module) -> dict[ast.AST, Branch]:
        """A branch is skipped only if every patch release skips it."""
        try:
            first = self._tracers[0].trace(path, module).marks
            second = self._tracers[1].trace(path, module).marks if first else first
        except RecursionError:
            return {module.tree: Branch.GUARDED}
        marks = {
            node: Branch.SKIPPED
            if module.branch(node, first) is module.branch(node, second) is Branch.SKIPPED
            else Branch.GUARDED
            for node in {*first, *second}
        }
        _mark_functions(module, marks)
        return marks


def _mark_functions(module: Module, marks: dict[ast.AST, Branch]) -> None:
    """A function that only marked code uses goes with that code, unless other files may use it."""
    if not marks:
        return
    for function in reversed(module.nodes):
        if isinstance(function, ast.FunctionDef) and function not in marks:
            uses = {module.branch(it, marks) for it in module.reads(function.name, function)}
            if uses and Branch.TAKEN not in uses and Branch.SKIPPED in uses:
                private = function.name.startswith("_") or module.scope[function] is not module.tree
                skipped = private and Branch.GUARDED not in uses
                marks.update(
                    dict.fromkeys(function.body, Branch.SKIPPED if skipped else Branch.GUARDED)
                )
