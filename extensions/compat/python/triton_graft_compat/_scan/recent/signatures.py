"""Calls that fit a function's recorded signature in one release, and not in a later one."""

import ast
import functools
import inspect
from collections.abc import Iterator

from ... import _catalog, _releases
from ... import _recent_catalog as recent
from ..._break import TL
from ..module import Finding, Module
from ..source import Edit
from .values import UNKNOWN, Values, language_name

_HIDDEN = {"_builder", "_semantic", "_generator"}
# These have rules of their own.
_REPORTED = {
    "boundary_check",
    "padding_option",
    "cluster_dims",
    *_catalog.WARP_SPECIALIZATION_OPTIONS,
}


@functools.cache
def _signature(name: str, release: str) -> inspect.Signature | None:
    text = _releases.signature(name, release)
    return inspect.signature(eval(f"lambda {text[1:-1]}: None")) if text else None


def _callee(module: Module, call: ast.Call) -> tuple[str, list[ast.expr]]:
    dotted = module.dotted(call.func)
    if dotted is None and isinstance(call.func, ast.Attribute):
        if getattr(call.func.value, "id", None) == "_semantic":
            return f"{TL}.semantic.TritonSemantic.{call.func.attr}", call.args
        if module.in_kernel(call):
            return f"{TL}.{call.func.attr}", [call.func.value, *call.args]
    return dotted or "", call.args


def _bind(
    signature: inspect.Signature, call: ast.Call, args: list[ast.expr]
) -> dict[ast.expr, inspect.Parameter] | None:
    """The parameter that each argument goes to. None if the call does not fit."""
    named = {
        it.arg: it.value for it in call.keywords if it.arg and it.arg not in _HIDDEN | _REPORTED
    }
    try:
        bound = signature.bind(*args, **named).arguments
    except TypeError:
        return None
    return {
        it: signature.parameters[name] for name, it in bound.items() if isinstance(it, ast.expr)
    }


def _suits(module: Module, value: ast.expr, default: object) -> bool:
    """Whether an argument is plainly of the same kind as a parameter's default."""
    if isinstance(value, ast.Constant):
        return value.value is not None and type(value.value) is type(default)
    return default == "fp32" and (language_name(module, value) or "").startswith(("float", "int"))


def _has_moved(
    module: Module, value: ast.expr, old: inspect.Parameter, new: inspect.Parameter
) -> bool:
    if not _suits(module, value, old.default) or _suits(module, value, new.default):
        return False
    # None stands in for a number, or for anything if the parameter is the same.
    is_flag = isinstance(getattr(value, "value", None), bool)
    return new.default is not None or (old.name != new.name and is_flag)


def _by_keyword(
    module: Module,
    args: list[ast.expr],
    old: dict[ast.expr, inspect.Parameter],
    new: inspect.Signature,
) -> list[Edit]:
    """Names the arguments from the first one that has lost its place, which suits both releases."""
    places = [it.name for it in new.parameters.values() if it.kind is it.POSITIONAL_OR_KEYWORD]
    names = [old[it].name for it in args if it in old]
    kept = next((k for k, it in enumerate(names) if places[k : k + 1] != [it]), len(names))
    if len(names) < len(args) or not set(names[kept:]) <= set(new.parameters):
        return []
    starts = [module.source.start(it) for it in args[kept:]]
    if not all(module.source.data[:it].rstrip().endswith(b",") for it in starts):
        return []  # A bracket or a comment is in the way.
    return [Edit(it, it, f"{name}=") for it, name in zip(starts, names[kept:], strict=True)]


def in_call(values: Values, call: ast.Call, release: str) -> Iterator[Finding]:
    module = values.module
    name, args = _callee(module, call)
    is_unpacked = any(isinstance(it, ast.Starred) for it in args) or any(
        not it.arg for it in call.keywords
    )
    if (
        is_unpacked
        or not name.startswith("triton.")
        or not (signature := _signature(name, release))
    ):
        return
    new, since = _bind(signature, call, args), release
    for earlier in reversed(_releases.RELEASES[: _releases.RELEASES.index(release)]):
        before = _signature(name, earlier)
        if before and (old := _bind(before, call, args)) is not None:
            if any(
                to.name == "boundary_check" and ast.unparse(it) != "()" for it, to in old.items()
            ):
                return  # It is a block pointer's.
            if new is None or any(
                _has_moved(module, it, old[it], new[it]) for it in old.keys() & new.keys()
            ):
                # The method may be an aggregate's own.
                is_certain = args is call.args or values.of(args[0]) != UNKNOWN
                edits = _by_keyword(module, args, old, signature) if is_certain else []
                advice = f"it now takes {_releases.signature(name, release)}"
                change = recent.arguments(
                    since, advice, _releases.home(name, release) in recent.ADAPTED
                )
                what = f"this call of {_catalog.short(name)}"
                yield Finding(call, what, change, edits, is_certain=is_certain)
                return
        since = earlier
