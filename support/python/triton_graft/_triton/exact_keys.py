"""Puts into a kernel's keys what Triton's leave out, or take for equal."""

import ast
import contextlib
import enum
import functools
import math
import types
from collections.abc import Iterator
from typing import Any

import triton.language as tl
from triton.compiler import ASTSource
from triton.runtime import jit

from .._keys.digest import digest_text
from .._patch import Patch

_LEAVES = int, float, str, type(None), enum.Enum, tl.dtype
#: Two values of one of these types are the same to a kernel if they are equal.
_PLAIN = frozenset([int, bool, str, type(None)])
_UNBOUND = object()


@functools.lru_cache(4096)
def _names_read(source: str) -> list[tuple[tuple[str, ...], bool]]:
    """Dotted names that a function may take from outside, and whether it also assigns each."""
    function = ast.parse(source).body[0]
    nodes = list(ast.walk(function))
    parameters = {each.arg for each in nodes if isinstance(each, ast.arg)}
    names = [each for each in nodes if isinstance(each, ast.Name)]
    assigned = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    paths = set()
    for node in nodes:
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name) and node.id not in parameters:
            paths.add((node.id, *attributes))
    return [(path, path[0] in assigned) for path in sorted(paths)]


def _is_tritons(value: Any) -> bool:
    name = value.__name__ if isinstance(value, types.ModuleType) else value.fn.__module__
    return str(name).partition(".")[0] == "triton"


def _look_up(function: types.FunctionType, path: tuple[str, ...]) -> Any:
    value = function.__globals__.get(path[0], _UNBOUND)
    if path[0] in function.__code__.co_freevars and function.__closure__:
        with contextlib.suppress(ValueError):
            value = function.__closure__[function.__code__.co_freevars.index(path[0])].cell_contents
    for name in path[1:]:
        if value is _UNBOUND or (isinstance(value, types.ModuleType) and _is_tritons(value)):
            return _UNBOUND
        try:
            value = getattr(value.value if isinstance(value, tl.constexpr) else value, name)
        except Exception:  # The kernel may never come to it, and a property may raise anything.
            return _UNBOUND
    return value


def _describe(value: Any, seen: list[Any]) -> Iterator[Any]:
    if isinstance(value, tl.constexpr):
        yield from _describe(value.value, seen)
    elif isinstance(value, _LEAVES):
        yield type(value).__name__, repr(value)
    elif isinstance(value, tuple | list | tl.core.tuple):
        yield [list(_describe(item, seen)) for item in value]
    elif not hasattr(type(value), "cache_key") or not hasattr(value, "src"):
        return
    elif value in seen:
        yield seen.index(value)
    elif _is_tritons(value):
        yield value.fn.__qualname__
    else:
        seen.append(value)
        yield value.src, list(_describe(value.fn.__defaults__, seen))
        for path, is_assigned in _names_read(value.src):
            found = _look_up(value.fn, path)
            if isinstance(found, tl.constexpr) or not is_assigned:
                yield from ((path, each) for each in _describe(found, seen))


def with_captured_values(key: str, source: Any) -> str:
    """A key that also stands for every constant which an ASTSource takes from outside."""
    constants = [value for _, value in sorted(source.constants.items())]
    return digest_text(repr((key, *_describe([source.fn, *constants], []))))


def key_on_captured_values(patch: Patch) -> None:
    """Adds to the key on disk every constant that a kernel or its helpers take from outside.

    Triton leaves out a module's attributes, a dtype, a default, and a closure's variable that has
    the name of a global.
    """
    patch.wrap(ASTSource, "hash", lambda stock, source: with_captured_values(stock(source), source))


def _exact_kind(value: Any) -> Any:
    if isinstance(value, float):
        return math.copysign(1, value)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), *map(_exact_kind, value)
    return _exact_kind(value.value) if isinstance(value, tl.constexpr) else type(value)


def _field_names(value: Any) -> str:
    if not isinstance(value, tuple):
        return ""
    return str(getattr(value, "_fields", "")) + "".join(map(_field_names, value))


def key_on_exact_constants(patch: Patch) -> None:
    """Has launches tell apart constants that are equal in Python, such as 1 and 1.0."""

    def compute_key(stock: Any, memo: Any, specialization: Any, options: Any) -> Any:
        kinds = tuple([type(each[1]) for each in specialization])
        if not _PLAIN.issuperset(kinds):
            kinds = tuple([_exact_kind(each[1]) for each in specialization])
        # Triton's key lacks only the names of fields, but its memo of keys goes by equality.
        if (own := memo.get(kinds, None)) is None:
            own = memo[kinds] = {}, "".join(map(_field_names, (x[1] for x in specialization)))
        return stock(own[0], specialization, options) + own[1]

    if hasattr(jit, "compute_cache_key"):
        patch.wrap(jit, "compute_cache_key", compute_key)
