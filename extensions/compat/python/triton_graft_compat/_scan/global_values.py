"""Globals that kernels read but that are not constexprs.

A fix leaves the global as it is, for host code in any file, and gives kernels a constexpr twin.
In Triton's interpreter the twin is the plain value, because `constexpr * tensor` fails there.
"""

import ast
from collections.abc import Iterator

from .. import _catalog
from . import spelling
from .module import Branch, Finding, Module
from .project import File
from .source import Edit

_TWIN_PREFIX = "_tl_"
_PLAIN_SOURCES = ("math.", "os.", "builtins.")
_TAKE_CONSTEXPRS = {f"builtins.{it}" for it in ("max", "min", "range")}
_CONTAINERS = (ast.Tuple, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_CONTAINER_MAKERS = {f"builtins.{it}" for it in ("dict", "list", "range", "set", "sorted", "tuple")}
# Code that uses these can change a global, or a kernel's text, without naming it.
_REFLECTION = {
    *(f"builtins.{it}" for it in ("eval", "exec", "globals")),
    *("inspect.getmodule", "inspect.getsource", "sys.modules", "__main__"),
}
_REFLECTIVE_MEMBERS = {"__globals__", "f_globals", "f_locals"}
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


def _is_scalar(module: Module, value: ast.expr | None, depth: int = 0) -> bool:
    """A container that is wrapped does not act in a kernel as the bare one did."""
    if value is None or isinstance(value, _CONTAINERS) or depth > _MAX_DEPTH:
        return False
    if isinstance(value, ast.Name):
        values = [_value(module, it) for it in module.bound(value.id, value)]
        return all(_is_scalar(module, it, depth + 4) for it in values if it)
    if isinstance(value, ast.Call):
        return module.dotted(value.func) not in _CONTAINER_MAKERS
    parts = ast.iter_child_nodes(value) if isinstance(value, ast.BinOp | ast.BoolOp) else []
    parts = [value.body, value.orelse] if isinstance(value, ast.IfExp) else parts
    return all(_is_scalar(module, it, depth + 1) for it in parts if isinstance(it, ast.expr))


def _reflects(module: Module) -> bool:
    for node in module.nodes:
        if isinstance(node, ast.Name | ast.Attribute) and module.dotted(node) in _REFLECTION:
            return True
        if isinstance(node, ast.Attribute):
            if (
                node.attr in _REFLECTIVE_MEMBERS
                or node.attr == "src"
                and module.is_kernel(node.value)
            ):
                return True
        elif isinstance(node, ast.Call):
            called = module.dotted(node.func)
            if isinstance(node.func, ast.Attribute) and node.func.attr == "fn":
                if module.is_kernel(node.func.value):  # The kernel's body runs as host code.
                    return True
            if called in ("builtins.locals", "builtins.vars") and not node.args:
                if module.scope[node] is module.tree:
                    return True
            elif called in ("importlib.import_module", "builtins.__import__"):
                if any(getattr(it, "id", None) == "__name__" for it in node.args):
                    return True
    return False


def _is_constexpr_of(module: Module, call: ast.expr | None, name: str) -> bool:
    if not isinstance(call, ast.Call) or not module.is_language(call.func, "constexpr"):
        return False
    return [getattr(it, "id", None) for it in call.args] == [name]


def _wraps(module: Module, binding: ast.AST, name: str) -> bool:
    """Whether a binding is `... = tl.constexpr(name)`."""
    return _is_constexpr_of(module, _value(module, binding), name)


def _is_twin(module: Module, binding: ast.AST, name: str) -> bool:
    match _value(module, binding):
        case ast.IfExp(body=ast.Name(id=plain), orelse=wrapped):
            return plain == name and _is_constexpr_of(module, wrapped, name)
    return False


def _twin(file: File, target: ast.Name) -> list[Edit] | None:
    """The edits that define the twin; None if it could come to differ from the global."""
    module, name = file.module, target.id
    statement = next(it for it in module.lineage(target) if isinstance(it, ast.stmt))
    if (
        len(module.bindings[module.tree, name]) > 1
        or not _is_scalar(module, _value(module, target))
        or spelling.is_exposed(module, statement)
        or _reflects(module)
        or file.project.may_rebind(file.path, name)
    ):
        return None
    if not spelling.is_unused(module, _TWIN_PREFIX + name):
        earlier = [
            it
            for (_, key), each in module.bindings.items()
            if key == _TWIN_PREFIX + name
            for it in each
        ]
        ours = (
            len(earlier) == 1
            and module.parent[module.parent[earlier[0]]] is module.parent[statement]
        )
        return [] if ours and _is_twin(module, earlier[0], name) else None
    constexpr = spelling.spell(file, f"{_catalog.TL}.constexpr", statement)
    getenv = spelling.spell(file, "os.getenv", statement)
    if constexpr is None or getenv is None:
        return None
    text = module.source.text(target)
    value = f'{text} if {getenv[0]}("TRITON_INTERPRET") == "1" else {constexpr[0]}({text})'
    line = module.source.add_line_after(statement, f"{_TWIN_PREFIX}{text} = {value}")
    return [line, *constexpr[1], *getenv[1]] if line else None


def _reads_alike(module: Module, use: ast.Name) -> bool:
    """Older releases do not look through a constexpr for a member or an item.

    Nor does Python, for `is` or its own functions.
    """
    outer = module.parent[use]
    match outer:
        case ast.Attribute():
            return outer.attr == "value"
        case ast.Subscript():
            return outer.value is not use
        case ast.Compare():
            return not any(isinstance(it, ast.Is | ast.IsNot) for it in outer.ops)
        case ast.Call():
            called = module.dotted(outer.func) or ""
            return called in _TAKE_CONSTEXPRS or not called.startswith(_PLAIN_SOURCES)
        case ast.Assign():
            return all(isinstance(it, ast.Name) for it in outer.targets)
    return not isinstance(outer, ast.Starred | ast.For | ast.comprehension)


def _plain_bindings(module: Module, name: str) -> list[ast.Name]:
    bindings = module.bound(name, module.tree)
    if any(_wraps(module, it, name) for it in bindings):
        return []
    return [it for it in bindings if isinstance(it, ast.Name) and _is_unwrapped(module, it)]


def _globals(module: Module) -> list[str]:
    return [name for scope, name in module.bindings if scope is module.tree]


def rewraps(module: Module) -> bool:
    """Whether a global is wrapped after it is set, which a branch may or may not do."""
    return any(
        _wraps(module, it, name)
        for name in _globals(module)
        for it in module.bound(name, module.tree)
    )


def plain_lines(module: Module) -> dict[str, int]:
    return {
        name: it.lineno for name in _globals(module) for it in _plain_bindings(module, name)[:1]
    }


def find(file: File) -> Iterator[Finding]:
    module = file.module
    uses: dict[str, list[ast.Name]] = {}
    for node in module.nodes:
        if isinstance(node, ast.Name) and module.owner(node.id, node) is module.tree:
            if module.in_kernel(node) and module.branch(node) is not Branch.SKIPPED:
                uses.setdefault(node.id, []).append(node)
    for name, nodes in uses.items():
        twin, where = None, None
        if plain := _plain_bindings(module, name):
            twin, where = _twin(file, plain[0]), f"line {plain[0].lineno}"
        elif all(isinstance(it, ast.alias) for it in module.bound(name, module.tree)):
            where = file.project.origin(file, name)
        for line in {it.lineno for it in nodes} if where else ():
            on_line = [it for it in nodes if it.lineno == line]
            edits = []
            if twin is not None and all(_reads_alike(module, it) for it in on_line):
                source = module.source
                edits = twin + [
                    source.replace(it, _TWIN_PREFIX + source.text(it)) for it in on_line
                ]
            first = min(on_line, key=lambda it: it.col_offset)
            what = f"the plain global {name} ({where})"
            yield Finding(first, what, _catalog.GLOBAL, edits, on_line)
