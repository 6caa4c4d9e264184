"""Puts what a `@builtin` does into the key of each kernel that uses it. Triton leaves it out."""

import collections
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import triton.language as tl
from triton.compiler import ASTSource
from triton.runtime.jit import DependenciesFinder

from .._keys.description import digest
from .._keys.digest import digest_text
from .permanent import wrap

_MARK = "_graft_builtin"

#: The functions behind all builtins.
defined: list[Callable[..., Any]] = []
#: The builtins in the key of each `@triton.jit` function, with their digests there.
_in_key: dict[object, set[tuple[Any, str]]] = collections.defaultdict(set)


def mark(used: Any, described: Any) -> None:
    """Puts a function or class into the key of each kernel that names `used`."""
    setattr(used, _MARK, described)


def add(builtin: Callable[..., Any], function: Callable[..., Any]) -> None:
    mark(builtin, function)
    defined.append(function)


def _functions_behind(value: Any) -> Iterator[Any]:
    if isinstance(value, FunctionType | type) and _MARK in vars(value):
        yield vars(value)[_MARK]
    elif _MARK in vars(type(value)):
        yield value
    elif isinstance(value, tl.constexpr):
        yield from _functions_behind(value.value)
    elif isinstance(value, tuple | list | tl.core.tuple):
        for item in value:
            yield from _functions_behind(item)


def _noted_by(finder: Any) -> set[tuple[Any, str]]:
    # A finder does not know its function, only the name and the globals.
    return _in_key[finder.name.rpartition(".")[2], id(finder.globals)]


def _noted_for(function: Any) -> list[tuple[Any, str]]:
    if not hasattr(type(function), "cache_key") or not hasattr(function, "__globals__"):
        return []
    return list(_in_key.get((function.__name__, id(function.__globals__)), ()))


def _note(finder: Any, value: Any) -> Any:
    # A kernel names some builtins many times.
    digests = vars(finder).setdefault(_MARK, {})
    for function in _functions_behind(value):
        if id(function) not in digests:
            digests[id(function)] = digest(function), function
        present = digests[id(function)][0]
        finder.hasher.update(present.encode())
        _noted_by(finder).add((function, present))
    return value


def _as_they_are_now(source: Any) -> list[str]:
    """Triton works out a function's key once, but a builtin reads values as they are now.

    They are described together, since the builtins of one package read much the same.
    """
    noted = [
        each for value in (source.fn, *source.constants.values()) for each in _noted_for(value)
    ]
    return [digest([each for each, _ in sorted(noted, key=lambda it: it[1])])] if noted else []


def install() -> None:
    for name in ("visit_Name", "visit_Attribute"):
        wrap(DependenciesFinder, name)(
            lambda stock, finder, node: _note(finder, stock(finder, node))
        )
    # The methods of an aggregate come this way only.
    if hasattr(DependenciesFinder, "record_reference"):
        wrap(DependenciesFinder, "record_reference")(
            lambda stock, finder, val, *rest, **more: stock(
                finder, _note(finder, val), *rest, **more
            )
        )

    @wrap(DependenciesFinder, "_update_hash")
    def update_hash(stock: Any, finder: Any, callee: Any) -> None:
        stock(finder, callee)
        if noted := _noted_for(callee):
            _noted_by(finder).update(noted)

    @wrap(ASTSource, "hash")
    def hash_with_builtins(stock: Any, source: Any) -> str:
        key = str(stock(source))
        more = [digest(each) for each in _functions_behind(list(source.constants.values()))]
        more += _as_they_are_now(source)
        return digest_text(repr((key, more))) if more else key
