"""Puts what a `@builtin` does into the key of each kernel that uses it. Triton leaves it out."""

import contextlib
import dis
import functools
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from triton.compiler import ASTSource
from triton.runtime.jit import DependenciesFinder

from ._digest import digest_file, digest_text
from ._patch import wrap

#: Packages whose own keys or versions stand for their code.
_NOT_FOLLOWED = {*sys.stdlib_module_names, "numpy", "torch", "triton", "triton_graft"}
_DEEPEST = 64
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MARK = "_graft_builtin"

#: The functions behind all builtins.
defined: list[Callable[..., Any]] = []


def add(builtin: Callable[..., Any], function: Callable[..., Any]) -> None:
    vars(builtin)[_MARK] = function
    defined.append(function)


def _function_behind(value: Any) -> Any:
    return vars(value).get(_MARK) if isinstance(value, FunctionType) else None


def _is_followed(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _NOT_FOLLOWED


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imported_files(code: CodeType, package: str | None) -> Iterator[str]:
    """Digests of what a function imports in its body, whether or not it has yet."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, names, statement in zip(instructions, instructions[1:], instructions[2:]):
        if statement.opname == "IMPORT_NAME" and (level.argval or _is_followed(statement.argval)):
            module = "." * level.argval + statement.argval
            members = (f"{module}{'.' * bool(statement.argval)}{n}" for n in names.argval or ())
            for name in (module, *members):
                with contextlib.suppress(ImportError, ValueError):
                    if (spec := importlib.util.find_spec(name, package)) and spec.has_location:
                        yield digest_file(Path(spec.origin or ""))


class _Description:
    """Text that differs if a function, or anything that it refers to, does."""

    def __init__(self) -> None:
        # Holding the values keeps their ids from being reused.
        self._seen: dict[object, tuple[int, Any]] = {}

    def of(self, value: Any, names: tuple[str, ...] = (), depth: int = 0) -> str:
        """`names` are those that the referring code mentions: the parts of a module that count."""
        if isinstance(value, str | bytes | int | float | None):
            return repr(value)
        identity = id(value), isinstance(value, ModuleType) and names
        if identity in self._seen:
            return f"#{self._seen[identity][0]}"
        self._seen[identity] = len(self._seen), value
        if depth > _DEEPEST:
            return object.__repr__(value)  # Its address, so that no later run takes it as known.
        label, parts = self._parts(_function_behind(value) or value, names)
        return (
            f"{label}({','.join(self.of(part, seen_from, depth + 1) for part, seen_from in parts)})"
        )

    def _parts(self, value: Any, names: tuple[str, ...]) -> tuple[str, list[Any]]:
        parts: list[Any]
        if isinstance(value, FunctionType) and _is_followed(value.__globals__.get("__name__")):
            names = tuple(name for code in _codes(value.__code__) for name in code.co_names)
            label, parts = "function", self._references(value, names)
        elif isinstance(value, FunctionType):
            # A library's decorator may wrap a function of the user's.
            label, parts = value.__qualname__, [vars(value).get("__wrapped__")]
        elif isinstance(value, ModuleType):
            used = names if _is_followed(value.__name__) else ()
            label, parts = value.__name__, [vars(value).get(name) for name in used]
        elif isinstance(value, type):
            label, parts = value.__qualname__, []
            if _is_followed(value.__module__):
                own = vars(value).items()
                parts = [*value.__bases__, *(each for each in own if each[0] != "_abc_impl")]
        else:
            label, parts = self._contents(value)
        return label, [(part, names) for part in parts]

    def _references(self, function: FunctionType, names: tuple[str, ...]) -> list[Any]:
        parts: list[Any] = [function.__defaults__, function.__kwdefaults__]
        for code in _codes(function.__code__):
            constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
            parts += [code.co_code, code.co_names, code.co_varnames, constants]
            parts += _imported_files(code, function.__globals__.get("__package__"))
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                parts.append(cell.cell_contents)
        return parts + [function.__globals__.get(name) for name in names]

    def _contents(self, value: Any) -> tuple[str, list[Any]]:
        kind = type(value)
        if isinstance(value, set | frozenset):
            return "set", sorted(value, key=repr)
        if isinstance(value, Mapping):
            return "mapping", list(value.items())
        if isinstance(value, list | tuple):
            return "sequence", list(value)
        if isinstance(value, functools.partial):
            return "partial", [value.func, value.args, value.keywords]
        if isinstance(value, MethodType | staticmethod | classmethod):
            return "method", [value.__func__, getattr(value, "__self__", None)]
        if isinstance(value, property):
            return "property", [value.fget]
        if hasattr(kind, "cache_key"):
            return str(value.cache_key), []
        if hasattr(kind, "tolist"):  # The text of a large array is cut short.
            return repr(value.tolist()), []
        if _is_followed(kind.__module__) and hasattr(value, "__dict__"):
            return "object", [kind, vars(value)]
        if kind.__module__.startswith("triton_graft."):
            return kind.__name__, []
        return _ADDRESS.sub("", repr(value)), [getattr(value, "__wrapped__", None)]


def digest(functions: object) -> str:
    return digest_text(_Description().of(functions))


def install() -> None:
    def note(finder: Any, value: Any) -> Any:
        if function := _function_behind(value):
            finder.hasher.update(digest(function).encode())
        return value

    for name in ("visit_Name", "visit_Attribute"):
        wrap(DependenciesFinder, name)(
            lambda stock, finder, node: note(finder, stock(finder, node))
        )
    # The methods of an aggregate come this way only.
    if hasattr(DependenciesFinder, "record_reference"):
        wrap(DependenciesFinder, "record_reference")(
            lambda stock, finder, val, *rest, **more: stock(
                finder, note(finder, val), *rest, **more
            )
        )

    @wrap(ASTSource, "hash")
    def hash_with_builtins(stock: Any, source: Any) -> str:
        passed = [each for each in map(_function_behind, source.constants.values()) if each]
        return digest_text(stock(source) + digest(passed)) if passed else str(stock(source))
