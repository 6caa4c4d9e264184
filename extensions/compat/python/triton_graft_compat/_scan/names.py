"""Imports and dotted names that a release removed."""

import ast
from collections.abc import Iterator

from .. import _catalog
from .module import Finding, Module
from .source import Edit


def _import_edits(
    module: Module, statement: ast.ImportFrom, alias: ast.alias, new: str
) -> list[Edit]:
    source = module.source
    home, _, leaf = new.rpartition(".")
    local = alias.asname or alias.name
    line = f"from {home} import {leaf}" + (f" as {local}" if local != leaf else "")
    if "#" in source.text(statement):
        return []
    if len(statement.names) == 1:
        return [source.replace(statement, line)]
    # Move the first broken name to a line of its own; the next round takes the next.
    if alias is not next(it for it in statement.names if _import_break(module, it)):
        return []
    start, index = source.start(statement), statement.names.index(alias)
    indent = source.data[source.line_start(statement.lineno) : start].decode()
    if index:
        removal = Edit(source.end(statement.names[index - 1]), source.end(alias), "")
    else:
        removal = Edit(source.start(alias), source.start(statement.names[1]), "")
    return [
        Edit(start, start, line + ("; " if indent.strip() else source.newline + indent)),
        removal,
    ]


def _import_break(module: Module, alias: ast.alias) -> tuple[str, _catalog.Break] | None:
    parts = module.imported(alias).split(".")
    for length in range(len(parts), 1, -1):
        name = ".".join(parts[:length])
        if change := _catalog.lookup(name):
            return name, change
    return None


def _imports(module: Module, alias: ast.alias) -> Iterator[Finding]:
    if found := _import_break(module, alias):
        name, change = found
        statement, edits = module.parent[alias], []
        if isinstance(statement, ast.ImportFrom) and name == module.imported(alias):
            if change.renamed_to:
                edits = _import_edits(module, statement, alias, change.renamed_to)
            elif name == f"{_catalog.TL}.libdevice":
                edits = _import_edits(module, statement, alias, _catalog.LIBDEVICE)
        yield Finding(alias, _catalog.short(name), change, edits)


def _attribute(module: Module, node: ast.Attribute) -> Iterator[Finding]:
    name = module.dotted(node)
    change = _catalog.lookup(name) if name else None
    if not name or not change:
        return
    outer = module.parent[node]
    if isinstance(outer, ast.Attribute) and _catalog.lookup(f"{name}.{outer.attr}"):
        return
    edits = []
    # Before Python 3.12, positions inside an f-string can be off.
    intact = "".join(module.source.text(node).split()) == ast.unparse(node)
    if intact and change.renamed_to and (spelled := module.spell(change.renamed_to, node)):
        edits = [module.source.replace(node, spelled[0]), *spelled[1]]
    yield Finding(node, _catalog.short(name), change, edits)


def find(module: Module) -> Iterator[Finding]:
    for node in module.nodes:
        if module.is_guarded(node):
            continue
        if isinstance(node, ast.alias):
            yield from _imports(module, node)
        elif isinstance(node, ast.Attribute):
            yield from _attribute(module, node)
