"""What is known of a value, and the harmless operations by which code takes a version apart."""

import ast
import builtins
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.version import Version

UNKNOWN: Any = object()
_MAX_TEXT = 1000
# A pattern may take time that is exponential in the length of what it searches.
_MAX_SEARCHED = 16


@dataclass(frozen=True)
class Fact:
    value: Any = UNKNOWN
    # Whether it may differ between releases. Only such a fact rules a branch out.
    versioned: bool = False

    @property
    def known(self) -> bool:
        return self.value is not UNKNOWN

    def with_versioned(self, versioned: bool) -> "Fact":
        return Fact(self.value, self.versioned or versioned)


@dataclass(frozen=True)
class Imported:
    """Stands for whatever has this dotted name."""

    name: str

    @property
    def is_triton(self) -> bool:
        return self.name.partition(".")[0] == "triton"


def unknown(*facts: Fact) -> Fact:
    return Fact(UNKNOWN, any(it.versioned for it in facts))


def join(first: Fact, second: Fact) -> Fact:
    if type(first.value) is type(second.value) and first.value == second.value:
        return first.with_versioned(second.versioned)
    # As after `except ImportError: triton = None`. The release in question is installed.
    for fact in (first, second):
        if fact.value in (Imported("triton"), Imported("triton.language")):
            return fact
    return unknown(first, second)


def truth(fact: Fact) -> bool | None:
    if isinstance(fact.value, Imported):
        return True if fact.versioned else None  # What a probe finds is a module or a function.
    return bool(fact.value) if fact.known else None


def apply(function: Callable[..., Any], *facts: Fact, **named: Fact) -> Fact:
    given = (*facts, *named.values())
    if any(not it.known or isinstance(it.value, Imported) for it in given):
        return unknown(*given)
    try:
        value = function(*(it.value for it in facts), **{k: it.value for k, it in named.items()})
        small = len(repr(value)) <= _MAX_TEXT
    except Exception:  # The user's code would fail here, or do what is not modelled.
        return unknown(*given)
    return Fact(value if small else UNKNOWN, unknown(*given).versioned)


def _comparing(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    """Some classes of versions also compare with strings and tuples."""

    def as_version(it: Any) -> Version:
        return Version(".".join(map(str, it)) if isinstance(it, tuple) else str(it))

    def call(*pair: Any) -> bool:
        mixed = any(isinstance(it, Version) for it in pair)
        return compare(*(map(as_version, pair) if mixed else pair))

    return call


def _searching(search: Callable[..., Any]) -> Callable[..., Any]:
    def call(pattern: str, *rest: Any) -> Any:
        short = all(len(it) <= _MAX_SEARCHED for it in rest if isinstance(it, str))
        return search(pattern, *rest) if short else UNKNOWN

    return call


_COMPARISONS = {
    it: _comparing(getattr(operator, it)) for it in ("eq", "ne", "lt", "le", "gt", "ge")
}
OPERATORS: dict[type, Callable[..., Any]] = {
    **dict(zip((ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE), _COMPARISONS.values())),
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: lambda a, b: (a + 0) * (b + 0),  # Numbers only: a repeated string can be huge.
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        f"builtins.{it}": getattr(builtins, it)
        for it in ("all", "any", "bool", "float", "int", "len", "list", "str", "tuple")
    },
    "builtins.eval": int,  # Of a part of the version. Any other text stays unknown.
    "builtins.map": lambda function, items: [function(it) for it in items],
    **{f"operator.{name}": it for name, it in _COMPARISONS.items()},
    **{f"re.{it}": _searching(getattr(re, it)) for it in ("findall", "match", "search", "split")},
    "packaging.specifiers.SpecifierSet": SpecifierSet,
    "triton.language.constexpr": lambda value: value,
    "triton.language.core.constexpr": lambda value: value,
}
_PARSER = re.compile(r"\.((Loose|Strict|Torch)?Version|parse_version|version\.parse)$")
_MEMBERS = {
    str: "endswith isdigit join lower partition rsplit rstrip split startswith strip",
    Version: "base_version major micro minor release",
    SpecifierSet: "contains",
    re.Match: "group groups",
}


def function_named(name: str) -> Callable[..., Any] | None:
    return Version if _PARSER.search(name) else _FUNCTIONS.get(name)


def member(owner: Fact, name: str) -> Fact:
    if name in _MEMBERS.get(type(owner.value), "").split():
        return Fact(getattr(owner.value, name), owner.versioned)
    return unknown(owner)
