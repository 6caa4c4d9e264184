"""Finds the statements whose author expects a name to be missing."""

import ast
from collections.abc import Iterator

_MISSING = {"ImportError", "ModuleNotFoundError", "AttributeError"}


def guarded_bodies(tree: ast.AST) -> Iterator[ast.stmt]:
    """Statements in a `try` or `suppress` that recovers from a missing module or attribute."""
    for node in ast.walk(tree):
        body: list[ast.stmt] = []
        if isinstance(node, ast.Try) and any(_recovers(it, node) for it in node.handlers):
            body = node.body
        if isinstance(node, ast.With) and any(_suppresses(it) for it in node.items):
            body = node.body
        # A function's body runs later, outside the guard.
        yield from (it for it in body if not isinstance(it, ast.FunctionDef | ast.ClassDef))


def _names(node: ast.AST) -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for it in ast.walk(node)}


def _suppresses(item: ast.withitem) -> bool:
    names = _names(item.context_expr)
    return "suppress" in names and bool(names & _MISSING)


def _recovers(handler: ast.ExceptHandler, block: ast.Try) -> bool:
    if isinstance(handler.body[-1], ast.Raise):
        return False
    caught = _names(handler.type) if handler.type else {"Exception"}
    if caught & _MISSING:
        return True
    # A catch-all is a probe around bare look-ups, but error handling around real work.
    works = any(isinstance(it, ast.Call) for line in block.body for it in ast.walk(line))
    return "Exception" in caught and not works
