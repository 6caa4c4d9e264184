"""Imports and dotted names that a release removed."""

import ast
from collections.abc import Iterator

from triton.language.extra import libdevice

from .. import _catalog
from .._catalog import LIBDEVICE, TL
from . import spelling
from .module import Finding, Module
from .project import File
from .source import Edit

# Their overloads pair a float with an integer, at this position.
_INTEGER_AT = {"pow": 1, "ldexp": 1, "scalbn": 1, "jn": 0, "yn": 0}


def _calls_libdevice_alike(module: Module, use: ast.expr, function: str) -> bool:
    """Whether a use means the same with today's libdevice in place of the old one."""
    call = module.parent[use]
    if not module.in_kernel(use) or function not in vars(libdevice):
        return False  # Outside a kernel it is a stub, which Triton swaps only among the globals.
    if not isinstance(call, ast.Call) or call.func is not use:
        return True
    # The old one gave a literal the type of the other arguments, which fp64 and fp16 relied on.
    arguments = [*call.args, *(it.value for it in call.keywords)]
    return len(arguments) < 2 or all(
        any(isinstance(part, ast.Name) for part in ast.walk(it))
        or (
            index == _INTEGER_AT.get(function)
            and type(getattr(getattr(it, "operand", it), "value", None)) is int
        )
        for index, it in enumerate(arguments)
    )


def _calls_no_python(module: Module, use: ast.expr) -> bool:
    """Whether `use` decorates a function that `triton.constexpr_function` would accept."""
    function = module.parent[use]
    if not isinstance(function, ast.FunctionDef) or use not in function.decorator_list:
        return False
    return all(
        module.owner(it.id, it) is not module.tree
        or (module.dotted(it) or "").partition(".")[0] in ("builtins", "math", "triton")
        for line in function.body
        for it in ast.walk(line)
        if isinstance(it, ast.Name)
    )


def _keeps_meaning(file: File, uses: list[ast.expr], local: str | None, new: str) -> bool:
    """Whether `new` can stand at each use. `local` is the name under which it is imported."""
    module = file.module
    home, _, leaf = new.rpartition(".")
    if new == "triton.constexpr_function":
        return all(_calls_no_python(module, it) for it in uses)
    if LIBDEVICE not in (new, home):
        return True
    if local and file.project.is_used_elsewhere(file.path, local):
        return False
    if home == LIBDEVICE:
        return all(_calls_libdevice_alike(module, it, leaf) for it in uses)
    members = [module.parent[it] for it in uses]
    return all(
        isinstance(it, ast.Attribute) and _calls_libdevice_alike(module, it, it.attr)
        for it in members
    )


def _import_edits(file: File, alias: ast.alias, new: str) -> list[Edit]:
    module, source = file.module, file.module.source
    statement, local = module.parent[alias], alias.asname or alias.name
    assert isinstance(statement, ast.ImportFrom)
    home, _, leaf = new.rpartition(".")
    line = f"from {home} import {leaf}" + (f" as {local}" if local != leaf else "")
    repeated = sum((it.asname or it.name) == local for it in statement.names) > 1
    if repeated or "#" in source.text(statement):
        return []
    if not _keeps_meaning(file, [*module.reads(local, alias)], local, new):
        return []
    if len(statement.names) == 1:
        return [source.replace(statement, line)]
    start, index = source.start(statement), statement.names.index(alias)
    indent = source.data[source.line_start(statement.lineno) : start].decode()
    if index:
        removal = source.end(statement.names[index - 1]), source.end(alias)
    else:
        removal = source.start(alias), source.start(statement.names[1])
    rest = source.data[start : removal[0]] + source.data[removal[1] : source.end(statement)]
    separator = (
        "; " if indent.strip() or source.is_continued(statement) else source.newline + indent
    )
    return [source.replace(statement, line + separator + rest.decode())]


def _imports(file: File, alias: ast.alias) -> Iterator[Finding]:
    whole = file.module.imported(alias)
    parts = whole.split(".")
    for name in (".".join(parts[:length]) for length in range(len(parts), 1, -1)):
        if change := _catalog.lookup(name):
            new = LIBDEVICE if name == f"{TL}.libdevice" else change.renamed_to
            by_name = name == whole and isinstance(file.module.parent[alias], ast.ImportFrom)
            edits = _import_edits(file, alias, new) if new and by_name else []
            yield Finding(alias, _catalog.short(name), change, edits)
            return


def _attribute_edits(file: File, node: ast.Attribute, new: str) -> list[Edit]:
    module, root = file.module, spelling.root_of(node)
    if root is None or not spelling.is_steady(module, root.id, node):
        return []
    # Comments and brackets inside the name would be lost.
    if "".join(module.source.text(node).split()) != ast.unparse(node):
        return []
    if module.meaning(root.id, node) == f"{TL}.libdevice":
        if any(isinstance(it, ast.alias) for it in module.bound(root.id, node)):
            return []  # The fix of its import covers it.
    spelled = _keeps_meaning(file, [node], None, new) and spelling.spell(file, new, node)
    return [module.source.replace(node, spelled[0]), *spelled[1]] if spelled else []


def _supplied(module: Module) -> set[str | None]:
    """The old names that the file itself puts back. Assigning a hook is a use."""
    names: set[str | None] = set()
    for node in module.nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(module.dotted(node))
        elif isinstance(node, ast.Call) and module.dotted(node.func) == "builtins.setattr":
            if len(node.args) == 3 and isinstance(node.args[1], ast.Constant):
                names.add(f"{module.dotted(node.args[0])}.{node.args[1].value!s}")
    return {it for it in names if it and ".".join(it.split(".")[-2:]) not in _catalog.HOOKS}


def aliases_math(module: Module) -> bool:
    """Whether the file gives `tl.math` a name, which may mean something else on other branches."""
    return any(
        (module.imported(it) if isinstance(it, ast.alias) else module.dotted(it)) == f"{TL}.math"
        for it in module.nodes
        if isinstance(it, ast.alias) or isinstance(module.parent.get(it), ast.Assign)
    )


def find(file: File) -> Iterator[Finding]:
    module, supplied = file.module, _supplied(file.module)
    for node in module.nodes:
        if isinstance(node, ast.alias):
            if module.imported(node) not in supplied:
                yield from _imports(file, node)
        elif isinstance(node, ast.Attribute) and (name := module.dotted(node)):
            change, outer = _catalog.lookup(name), module.parent[node]
            if not change or name in supplied or name.rpartition(".")[0] in supplied:
                continue
            if isinstance(outer, ast.Attribute) and _catalog.lookup(f"{name}.{outer.attr}"):
                continue
            edits = _attribute_edits(file, node, change.renamed_to) if change.renamed_to else []
            yield Finding(node, _catalog.short(name), change, edits)
