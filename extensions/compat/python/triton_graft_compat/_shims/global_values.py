"""Plain and merely annotated globals in kernels.

Their values become part of the compiled kernel. So they join its cache key, and each launch
checks that they have not changed.
"""

import ast
import dataclasses
import enum
import hashlib
import inspect
import numbers
import textwrap
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import triton.language as tl
from triton.compiler import ASTSource
from triton.compiler.code_generator import CodeGenerator
from triton.runtime import jit

from .. import _catalog, _report
from .._frontend import unwrap

MAX_DEPTH = 16
_ABSENT = object()
_SCALARS = (numbers.Real, str, type(None), enum.Enum, tl.dtype)
_Jitted = getattr(jit, "JITCallable", jit.JITFunction)


def _fingerprint(value: Any, depth: int = 0) -> str | None:
    """Text that is equal only for values that compile alike; None for what is not plain data."""
    value = unwrap(value)
    if isinstance(value, _SCALARS):
        return f"{type(value).__name__}:{value!r}"
    parts: list[tuple[Any, Any]]
    if isinstance(value, list | tuple):
        parts = list(enumerate(value))
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, enum.EnumMeta):
        parts = list(value.__members__.items())
    elif isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(type(value)):
        parts = [(name, getattr(value, name)) for name in dir(value) if not name.startswith("__")]
    else:
        return None
    texts = []
    for key, part in parts:
        if depth == MAX_DEPTH or (text := _fingerprint(part, depth + 1)) is None:
            return None
        texts.append(f"{key!r}={text}")
    return f"{type(value).__name__}({','.join(texts)})"


def _needs_shim(value: Any) -> bool:
    return not isinstance(value, tl.constexpr | tl.dtype) and _fingerprint(value) is not None


class _Cell:
    """A closure variable, read the way Triton reads a global."""

    def __init__(self, cell: CellType) -> None:
        self.cell = cell

    def get(self, name: str, default: Any) -> Any:
        try:
            return self.cell.cell_contents
        except ValueError:  # Not assigned yet.
            return default


def _source(function: Any) -> str:
    if isinstance(function, _Jitted):
        return str(function.src)
    return textwrap.dedent(inspect.getsource(function))


def _outer_names(function: Any) -> Iterator[tuple[list[str], Any]]:
    """The dotted names that a function reads from outside itself, each with its scope."""
    definition: Any = ast.parse(_source(function)).body[0]
    # Defaults were evaluated at definition, so what they name is free to change.
    nodes = [it for line in definition.body for it in ast.walk(line)]
    local = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    local |= {it.arg for it in ast.walk(definition) if isinstance(it, ast.arg)}
    python = function.fn if isinstance(function, _Jitted) else function
    cells = dict(zip(python.__code__.co_freevars, python.__closure__ or (), strict=True))
    for node in nodes:
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id not in local:
            scope = _Cell(cells[node.id]) if node.id in cells else function.__globals__
            yield [node.id, *path], scope


def _resolve(path: list[str], scope: Any) -> Any:
    value = scope.get(path[0], _ABSENT)
    for attribute in path[1:]:
        value = vars(value).get(attribute) if isinstance(value, ModuleType | type) else None
    return value


def _package(function: Any) -> str:
    return str(function.__module__).partition(".")[0]


def _callees(value: Any, python_from: str | None = None) -> list[Any]:
    """The jitted functions in `value`, and the plain ones of the package `python_from`."""
    value = unwrap(value)
    if isinstance(value, tuple | tl.tuple):
        return [callee for it in value for callee in _callees(it, python_from)]
    if isinstance(value, type) and getattr(value, "__triton_aggregate__", False):
        return [it for it in vars(value).values() if isinstance(it, _Jitted)]
    if isinstance(value, _Jitted):
        return [] if _package(value) == "triton" else [value]
    if isinstance(value, FunctionType) and _package(value) == python_from:
        return [] if value.__name__ == "<lambda>" else [inspect.unwrap(value)]
    return []


def _reach(roots: list[Any]) -> Iterator[tuple[Any, str, Any]]:
    """(function, name, scope) for each outer name that `roots` and their callees read.

    Each function also comes once with an empty name.
    """
    pending, seen = list(roots), set()
    while pending:
        function = pending.pop()
        if id(function) in seen:
            continue
        seen.add(id(function))
        yield function, "", {}
        calls_python = getattr(function, "calls_python", isinstance(function, FunctionType))
        for path, scope in _outer_names(function):
            yield function, path[0], scope
            pending += _callees(_resolve(path, scope), _package(function) if calls_python else None)


def python_digest(function: Any) -> str:
    """A key for a constexpr function that may call plain Python."""
    texts = []
    for owner in (it for it, name, _ in _reach([function]) if not name):
        python = owner.fn if isinstance(owner, _Jitted) else owner
        values = [*(python.__defaults__ or ()), *(python.__kwdefaults__ or {}).values()]
        values += [_resolve(path, scope) for path, scope in _outer_names(owner)]
        texts.append((_source(owner), [*map(_fingerprint, values)]))
    return hashlib.sha256(repr(texts).encode()).hexdigest()


class _Snapshot:
    """Stands for a global's value in Triton's own launch check, which compares with `!=`.

    That alone would miss 1 becoming 1.0, 0.0 becoming -0.0 and a list edited in place.
    """

    __array_ufunc__ = None

    def __init__(self, value: Any) -> None:
        self.text, self.shown = _fingerprint(value), repr(value)
        self.immutable = value if isinstance(value, _SCALARS) else _ABSENT

    def __ne__(self, other: object) -> bool:
        if other is self.immutable:
            return False
        return self.text != (other.text if isinstance(other, _Snapshot) else _fingerprint(other))

    def __repr__(self) -> str:
        return self.shown


def _hash(original: Callable[..., str], source: Any) -> str:
    key, kernel = original(source), source.fn
    passed = _callees(tuple(source.constants.values()))
    values = set()
    for function, name, scope in _reach([kernel, *passed]):
        value = scope.get(name, _ABSENT)
        slot = name, id(scope.cell if isinstance(scope, _Cell) else scope)
        known = kernel.used_global_vals.get(slot, (None,))[0]
        if isinstance(known, _Snapshot) and known != value:
            # Compiling now would leave a kernel behind that is stale once the old value is back.
            raise RuntimeError(
                f"Global variable {name} has changed since we compiled this kernel, "
                f"from {known} to {value!r}"
            )
        # Plain Python may keep state, such as a memo, that is no part of the kernel.
        if _needs_shim(value) and (isinstance(function, _Jitted) or isinstance(value, _SCALARS)):
            kernel.used_global_vals[slot] = _Snapshot(value), scope
            values.add(f"{function.__module__}.{function.__name__}.{name}={_fingerprint(value)}")
    return hashlib.sha256(f"{key}{sorted(values)}".encode()).hexdigest()


def _as_constexpr(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tl.tuple([_as_constexpr(it) for it in value])
    if isinstance(value, enum.Enum) or not isinstance(value, _SCALARS):
        return value  # Its own attributes, such as .value, must stay in reach.
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        value = int(value) if isinstance(value, numbers.Integral) else float(value)
    return tl.constexpr(value)


def _define_name_lookup(original: Callable[..., Any], generator: Any) -> Callable[[str], Any]:
    strict = original(generator)

    def lookup(name: str) -> Any:
        try:
            return strict(name)
        except NameError:
            value = generator.gscope.get(name, _ABSENT)
            # Serve only what `_hash` has seen.
            tracked = any(path[0] == name for path, _ in _outer_names(generator.jit_fn))
            if not tracked or not _needs_shim(value):
                raise
        _report.warn(f"The plain global {name}", _catalog.GLOBAL)
        return _as_constexpr(value)

    return lookup


def install(patch: Any) -> None:
    patch.wrap(CodeGenerator, "_define_name_lookup", _define_name_lookup)
    patch.wrap(ASTSource, "hash", _hash)
