"""Finds the statements whose author expects a name to be missing."""

import ast


def recovered(node: ast.Try | ast.With) -> set[str]:
    """The names of the errors after which the code carries on."""
    if isinstance(node, ast.With):
        return suppressed(node) - {"Exception"}
    names = {name for it in node.handlers if not _raises(it) for name in caught(it)}
    # A catch-all is a probe around bare look-ups, but error handling around real work.
    works = any(isinstance(it, ast.Call) for line in node.body for it in ast.walk(line))
    return names - {"Exception"} if works else names


def caught(handler: ast.ExceptHandler) -> set[str]:
    names = _names(handler.type) if handler.type else {"Exception"}
    return {"Exception" if it == "BaseException" else it for it in names}


def suppressed(node: ast.With) -> set[str]:
    items = (_names(it.context_expr) for it in node.items)
    return {name for it in items if "suppress" in it for name in it} - {"contextlib", "suppress"}


def catches(names: set[str], error: str) -> bool:
    base = "ImportError" if error == "ModuleNotFoundError" else error
    return bool(names & {error, base, "Exception"})


def _names(node: ast.AST) -> set[str]:
    return {getattr(it, "id", None) or getattr(it, "attr", "") for it in ast.walk(node)} - {""}


def _raises(handler: ast.ExceptHandler) -> bool:
    return isinstance(handler.body[-1], ast.Raise)
