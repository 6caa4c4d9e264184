"""How a fix can write a library's name at a given place, so that it is sure to mean that."""

import ast
from collections.abc import Iterator

from .module import Module
from .project import File
from .source import Edit

Place = ast.expr | ast.stmt
# `import triton` does not make these modules reachable by their dotted names.
_NOT_ATTRIBUTES = ("triton.compiler.code_generator", "triton.tools.tensor_descriptor")


def _aliases(module: Module) -> Iterator[tuple[ast.alias, ast.stmt]]:
    for node in module.nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((it, node) for it in node.names)


def _precedes(module: Module, statement: ast.stmt, node: Place) -> bool:
    """Whether no path reaches `node` without running `statement`."""
    holder, around = module.parent[statement], set(module.lineage(node))
    for name in ("body", "orelse", "finalbody"):
        block = getattr(holder, name, [])
        if statement in block and not isinstance(holder, ast.ClassDef):
            return not around.isdisjoint(block[block.index(statement) + 1 :])
    return False


def is_exposed(module: Module, binding: Place) -> bool:
    """Whether a later `from other import *` may replace what is bound here."""
    return any(
        alias.name == "*"
        and line.lineno > binding.lineno
        and not module.imported(alias).startswith("triton.")
        for alias, line in _aliases(module)
    )


def is_steady(module: Module, name: str, node: Place) -> bool:
    """Whether a name means the same whenever it is used. It may be None for want of Triton."""
    bindings = module.bindings.get((module.owner(name, node), name), [])
    imports = {module.imported(it) for it in bindings if isinstance(it, ast.alias)}
    others = [
        it
        for it in bindings
        if not isinstance(it, ast.alias)
        and getattr(getattr(module.parent[it], "value", None), "value", 0) is not None
    ]
    if name in module.rebound_elsewhere or (others and len(bindings) > 1):
        return False
    return len(imports) <= 1 or all(it.partition(".")[0] == name for it in imports)


def root_of(node: ast.AST) -> ast.Name | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def is_unused(module: Module, name: str) -> bool:
    bound = any(it == name for _, it in module.bindings)
    return not bound and all(getattr(it, "id", None) != name for it in module.nodes)


def spell(file: File, name: str, node: Place) -> tuple[str, list[Edit]] | None:
    """The text for an absolute name at `node`, and the import that this needs."""
    module, library, home = file.module, name.partition(".")[0], name.rpartition(".")[0]
    # Only an imported libdevice is swapped for the back end's own on every release.
    exact = home.endswith(".libdevice") or home in _NOT_ATTRIBUTES
    in_use = getattr(root_of(node), "id", None)
    known, anchor = [], None
    for alias, line in _aliases(module):
        is_direct = module.imported(alias).partition(".")[0] in (library, "triton")
        if not is_direct and not module.passed_on(alias):
            continue
        local = alias.asname or alias.name.partition(".")[0]
        meant = module.meaning(local, node) or "?"
        runs_first = _precedes(module, line, node)
        if meant == home if exact else name.startswith(meant + "."):
            reached = runs_first and alias in module.bound(local, node)
            # Triton looks a kernel's names up among the globals and in its closure.
            visible = module.owner(local, node) is module.tree or not module.in_kernel(node)
            if (local == in_use or (reached and visible)) and is_steady(module, local, node):
                known.append((-len(meant), local + name[len(meant) :]))
        if is_direct and runs_first and module.scope[line] is module.tree:
            anchor = max(anchor or line, line, key=lambda it: it.lineno)
    if known:
        return min(known)[1], []
    package = home if exact else library
    parent, _, local = package.rpartition(".")
    if anchor is None or not is_unused(module, local) or is_exposed(module, anchor):
        return None
    if file.project.would_shadow(file.path, local):
        return None
    addition = module.source.add_line_after(
        anchor, f"from {parent} import {local}" if parent else f"import {local}"
    )
    return (local + name[len(package) :], [addition]) if addition else None
