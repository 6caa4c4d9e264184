"""Small changes to the kernel language."""

import ast
import contextlib
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator

from .. import _catalog, _report, _restore
from .._frontend import CONTEXT, interpreting, unwrap


def _dot(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    operands = list(args)
    for position, name in enumerate(("trans_a", "trans_b")):
        if name in kwargs:
            _report.warn(f"tl.dot({name}=)", _catalog.TRANSPOSE)
            if unwrap(kwargs.pop(name)):
                # An older interpreter adds it below this shim, if compat came on after a launch.
                context = {CONTEXT: kwargs[CONTEXT]} if CONTEXT in kwargs else {}
                operands[position] = tl.permute(operands[position], (1, 0), **context)
    return original(*operands, **kwargs)


def _store_item(
    original: Callable[..., Any], generator: Any, node: ast.Subscript, value: Any
) -> Any:
    old = generator.visit(node.value)
    if not isinstance(old, tl.tuple) or not isinstance(node.value, ast.Name | ast.Subscript):
        return original(generator, node, value)
    _report.warn("Assigning to a tuple item", _catalog.TUPLE_ITEM)
    values = list(old.values)
    values[unwrap(generator.visit(node.slice))] = value
    new = tl.tuple(values, tl.tuple_type([it.type for it in values], old.type.fields))
    if isinstance(node.value, ast.Subscript):
        return _store_item(original, generator, node.value, new)
    return generator.set_value(node.value.id, new)


def _drop_extra_values(
    original: Callable[..., Any], generator: Any, target: Any, value: Any, *rest: Any, **more: Any
) -> Any:
    if isinstance(target, ast.Tuple) and isinstance(value, tl.tuple):
        if len(value.values) > len(target.elts):
            _report.warn("Unpacking more values than names", _catalog.EXTRA_VALUES)
            value = tl.tuple(value.values[: len(target.elts)])
    return original(generator, target, value, *rest, **more)


def _drop_interpreted_values(original: Callable[..., Any], transformer: Any, node: Any) -> Any:
    if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
        if not any(isinstance(it, ast.Starred) for it in node.targets[0].elts):
            del node.value.elts[len(node.targets[0].elts) :]
    return original(transformer, node)


class _AsyncTask(contextlib.nullcontext[None]):
    """Task ids only guided warp specialization; the body means the same without them."""

    def __init__(self, task_ids: Any, _semantic: Any = None) -> None:
        super().__init__()


def install(patch: Any) -> None:
    patch.wrap(tl, "dot", _dot)
    if not hasattr(tl.tuple, "__setitem__"):
        patch.wrap(CodeGenerator, "visit_Subscript_Store", _store_item)
    if hasattr(CodeGenerator, "_sanitize_target_value"):
        patch.wrap(CodeGenerator, "_sanitize_target_value", _drop_extra_values)
    if interpreting():
        from triton.runtime.interpreter import ASTTransformer

        patch.wrap(ASTTransformer, "visit_Assign", _drop_interpreted_values)
    if hasattr(CodeGenerator, "visit_With"):
        _restore.language_names(patch, async_task=_AsyncTask)
