"""Globals that kernels read but that are not constexprs."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .. import _catalog
from .module import Finding, Module
from .project import Project
from .source import Edit

_PLAIN_SOURCES = ("math.", "os.", "builtins.")
_MAX_DEPTH = 16


def _value(module: Module, binding: ast.AST) -> ast.expr | None:
    statement = module.parent[binding]
    if isinstance(statement, ast.Tuple):
        outer = module.parent[statement]
        values = getattr(getattr(outer, "value", None), "elts", [])
        paired = isinstance(outer, ast.Assign) and len(values) == len(statement.elts)
        return values[statement.elts.index(binding)] if paired else None  # type: ignore[arg-type]
    return statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None


def _is_plain(module: Module, node: ast.AST | None, depth: int = 0) -> bool:
    """Whether an expression is sure to give a plain Python value."""
    if node is None or depth > _MAX_DEPTH:
        return False
    if isinstance(node, ast.Constant | ast.JoinedStr | ast.Tuple | ast.List | ast.Dict):
        return True
    if isinstance(node, ast.Name):
        bindings = module.bound(node.id, node)
        return len(bindings) == 1 and _is_plain(module, _value(module, bindings[0]), depth + 4)
    if isinstance(node, ast.Call | ast.Attribute):
        name = module.dotted(node.func if isinstance(node, ast.Call) else node) or ""
        return name.startswith(_PLAIN_SOURCES) and name != "builtins.getattr"
    if isinstance(node, ast.IfExp):
        return all(_is_plain(module, it, depth + 1) for it in (node.body, node.orelse))
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare):
        parts = [it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr)]
        return all(_is_plain(module, it, depth + 1) for it in parts)
    return False


def _is_unwrapped(module: Module, binding: ast.AST) -> bool:
    value = _value(module, binding)
    if value is None or not module.is_language(
        getattr(module.parent[binding], "annotation", None), "constexpr"
    ):
        return _is_plain(module, value)
    # Annotated, so the author meant a value. It is fine if anything in it comes from Triton.
    for part in ast.walk(value):
        if (module.dotted(part) or "").startswith("triton.language"):
            return False
        if isinstance(part, ast.Name):
            defined = [it for it in module.bound(part.id, part) if isinstance(it, ast.Name)]
            if defined and not _is_plain(module, part):
                return False
    return True


def _edits(module: Module, target: ast.Name, reads: list[ast.Name]) -> list[Edit]:
    """Wraps the value, and unwraps it wherever host code reads it."""
    source, statement, value = module.source, module.parent[target], _value(module, target)
    spelled = module.spell(f"{_catalog.TL}.constexpr", target)
    host = [it for it in reads if not module.in_kernel(it)]
    if (
        value is None
        or spelled is None
        or isinstance(value, ast.List | ast.Dict | ast.Tuple)
        or len(getattr(statement, "targets", [target])) > 1
        or any(source.text(it) != it.id for it in host)
    ):
        return []
    edits = [*source.surround(value, f"{spelled[0]}(", ")"), *spelled[1]]
    if isinstance(statement, ast.AnnAssign):
        edits.append(Edit(source.end(target), source.end(statement.annotation), ""))
    return edits + [source.replace(it, f"{it.id}.value") for it in host]


def _plain_bindings(module: Module, name: str) -> list[ast.Name]:
    bindings = module.bindings.get((module.tree, name), [])
    return [it for it in bindings if isinstance(it, ast.Name) and _is_unwrapped(module, it)]


def plain_lines(module: Module) -> dict[str, int]:
    names = [name for scope, name in module.bindings if scope is module.tree]
    return {name: it.lineno for name in names for it in _plain_bindings(module, name)[:1]}


def find(module: Module, project: Project, path: Path) -> Iterator[Finding]:
    reads: dict[str, list[ast.Name]] = defaultdict(list)
    for node in module.nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if module.owner(node.id, node) is module.tree:
                reads[node.id].append(node)
    for name, uses in reads.items():
        bindings = module.bindings.get((module.tree, name), [])
        in_kernels = [it for it in uses if module.in_kernel(it)]
        if not in_kernels:
            continue
        edits = []
        if plain := _plain_bindings(module, name):
            where: str | None = f"line {plain[0].lineno}"
            # Wrapping it would change what the other file's host code reads.
            if len(bindings) == 1 and not project.is_shared(path, name):
                edits = _edits(module, plain[0], uses)
        else:
            imported = all(isinstance(it, ast.alias) for it in bindings)
            where = project.origin(path, name) if imported else None
        if where:
            for use in {it.lineno: it for it in reversed(in_kernels)}.values():
                yield Finding(use, f"the plain global {name} ({where})", _catalog.GLOBAL, edits)
