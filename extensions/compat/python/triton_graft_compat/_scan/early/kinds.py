"""Which of Triton's objects an expression is, as far as one file shows."""

import ast
import enum

from ... import _early_catalog as early
from ..._break import Break
from ..module import Module


class Kind(enum.Enum):
    KERNEL = enum.auto()
    TUNER = enum.auto()
    COMPILED = enum.auto()


_MEMBERS = {
    Kind.KERNEL: early.KERNEL_MEMBERS,
    Kind.TUNER: early.TUNER_MEMBERS,
    Kind.COMPILED: early.COMPILED_MEMBERS,
}
_MEMBER_NAMES = {name for table in _MEMBERS.values() for name in table}
_MAKERS = {"jit": Kind.KERNEL, "JITFunction": Kind.KERNEL, "compile": Kind.COMPILED}
_CLASSES = {"JITFunction": Kind.KERNEL, "Autotuner": Kind.TUNER}


def triton_name(module: Module, node: ast.AST) -> str | None:
    """The last part of a name of Triton's, which most have under several modules."""
    dotted = module.dotted(node) or ""
    return dotted.rpartition(".")[2] if dotted.startswith("triton.") else None


def definition(module: Module, node: ast.AST) -> ast.AST | None:
    """The one function, lambda or other value that a name is given, or else the node itself."""
    if not isinstance(node, ast.Name):
        return node
    bindings = module.bound(node.id, node)
    if len(bindings) != 1:
        return None
    statement = module.parent[bindings[0]]
    return statement.value if isinstance(statement, ast.Assign) else bindings[0]


def jitted(module: Module, node: ast.AST) -> ast.FunctionDef | None:
    found = definition(module, node)
    return found if isinstance(found, ast.FunctionDef) and module.is_jitted(found) else None


def class_around(module: Module, node: ast.AST) -> ast.ClassDef | None:
    return next((it for it in module.lineage(node) if isinstance(it, ast.ClassDef)), None)


def derived_kind(module: Module, node: ast.AST) -> Kind | None:
    """That of the class in which `node` stands."""
    bases = getattr(class_around(module, node), "bases", [])
    return next(filter(None, (_CLASSES.get(triton_name(module, it) or "") for it in bases)), None)


def launched(node: ast.AST | None) -> ast.expr | None:
    """The kernel of `kernel[grid](...)`, `kernel.run(...)` or `kernel.warmup(...)`."""
    callee = node.func if isinstance(node, ast.Call) else None
    if isinstance(callee, ast.Attribute) and callee.attr in ("run", "warmup"):
        return callee.value
    return callee.value if isinstance(callee, ast.Subscript) else None


def kind_of(module: Module, node: ast.AST, depth: int = 0) -> Kind | None:
    if kind := _CLASSES.get(triton_name(module, node) or ""):
        return kind
    if isinstance(node, ast.Name) and node.id == "self":
        return derived_kind(module, node)
    found = definition(module, node) if depth < 4 else None
    if isinstance(found, ast.FunctionDef) and module.is_jitted(found):
        outermost = found.decorator_list[0]
        name = triton_name(module, getattr(outermost, "func", outermost))
        return {"jit": Kind.KERNEL, "autotune": Kind.TUNER}.get(name or "")
    if not isinstance(found, ast.Call):
        return None
    if (kernel := launched(found)) is not None:
        # An autotuner's warmup gives a list.
        is_one = getattr(found.func, "attr", None) != "warmup"
        kind = kind_of(module, kernel, depth + 1)
        return Kind.COMPILED if kind is Kind.KERNEL or (kind is Kind.TUNER and is_one) else None
    return _MAKERS.get(triton_name(module, found.func) or "") if found.args else None


def _is_own(module: Module, owner: ast.AST, name: str) -> bool:
    """Whether a subclass gives itself the attribute."""
    around = class_around(module, owner) if getattr(owner, "id", None) == "self" else None
    return around is not None and any(
        name in (getattr(it, "attr", None), getattr(it, "id", None), getattr(it, "name", None))
        and not isinstance(getattr(it, "ctx", None), ast.Load)
        for it in ast.walk(around)
    )


def removed_member(module: Module, owner: ast.AST, name: str) -> Break | None:
    kind = kind_of(module, owner) if name in _MEMBER_NAMES else None
    return _MEMBERS[kind].get(name) if kind and not _is_own(module, owner, name) else None
