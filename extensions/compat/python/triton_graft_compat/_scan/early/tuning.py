"""The autotuner's old constructor, hooks and pruning functions."""

import ast
from collections.abc import Iterator

from ... import _early_catalog as early
from ..module import Finding, Module
from .kinds import Kind, definition, derived_kind, triton_name

_LAST_COMMON = 5  # reset_to_zero is the fifth argument on every release.


def _constructor_arguments(module: Module, call: ast.Call) -> list[ast.expr] | None:
    if triton_name(module, call.func) == "Autotuner":
        return call.args
    if not isinstance(call.func, ast.Attribute) or call.func.attr != "__init__":
        return None
    owner = call.func.value
    if triton_name(module, owner) == "Autotuner":
        return call.args[1:]
    is_super = isinstance(owner, ast.Call) and module.dotted(owner.func) == "builtins.super"
    return call.args if is_super and derived_kind(module, call) is Kind.TUNER else None


def _is_old_order(call: ast.Call, args: list[ast.expr]) -> bool:
    if any(isinstance(it, ast.Starred) for it in args):
        return False
    rest = args[_LAST_COMMON:]
    if not rest:
        return not {it.arg for it in call.keywords} & {None, "restore_value"}
    return any(
        isinstance(it, ast.Dict) or getattr(it, "id", None) == "prune_configs_by" for it in rest[:2]
    )


def _function(module: Module, node: ast.AST) -> ast.FunctionDef | ast.Lambda | None:
    found = definition(module, node)
    is_plain = isinstance(found, ast.FunctionDef) and not found.decorator_list
    return found if is_plain or isinstance(found, ast.Lambda) else None  # type: ignore[return-value]


def _indexes_by_position(hook: ast.FunctionDef | ast.Lambda) -> bool:
    first = [it.arg for it in hook.args.args[:1]]
    return any(
        getattr(it.value, "id", None) in first and type(getattr(it.slice, "value", None)) is int
        for it in ast.walk(hook)
        if isinstance(it, ast.Subscript)
    )


def _takes_no_keywords(function: ast.FunctionDef | ast.Lambda) -> bool:
    names = [it.arg for it in (*function.args.args, *function.args.kwonlyargs)]
    return function.args.kwarg is None and "grid" not in names


def _callbacks(module: Module, call: ast.Call) -> Iterator[Finding]:
    for keyword in call.keywords:
        if keyword.arg in ("pre_hook", "post_hook"):
            if (hook := _function(module, keyword.value)) and _indexes_by_position(hook):
                yield Finding(keyword, "a hook that takes arguments by position", early.TUNER_HOOK)
        elif isinstance(table := definition(module, keyword.value), ast.Dict):
            for key, value in zip(table.keys, table.values):
                if getattr(key, "value", None) == "early_config_prune":
                    if (prune := _function(module, value)) and _takes_no_keywords(prune):
                        what = "a pruning function without **kwargs"
                        yield Finding(keyword, what, early.TUNER_PRUNING)


def in_call(module: Module, call: ast.Call) -> Iterator[Finding]:
    args = _constructor_arguments(module, call)
    if args is not None and _is_old_order(call, args):
        yield Finding(call, "the Autotuner's old arguments", early.TUNER_ARGUMENTS)
    if args is not None or triton_name(module, call.func) == "autotune":
        yield from _callbacks(module, call)
