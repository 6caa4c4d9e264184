"""Expressions and statements that the front end or a launch came to refuse."""

import ast
import inspect
import sys
from collections.abc import Iterator

import triton.language as tl

from ... import _recent_catalog as recent
from ..._break import TL, Break
from ..early.kinds import definition, jitted, launched, triton_name
from ..module import Finding, Module
from .values import Values, argument, called

# Triton lets a kernel call the functions of `math` and `copy`.
_PLAIN_PACKAGES = (sys.stdlib_module_names | {"numpy"}) - {"math", "copy", "builtins"}
_TENSOR_MEMBERS = ("to", "dtype", "shape", "numel")


def _is_plain_function(module: Module, callee: ast.expr) -> bool:
    found = definition(module, callee)
    if isinstance(found, ast.FunctionDef):
        return not found.decorator_list
    home, _, leaf = (module.dotted(callee) or "").rpartition(".")
    if home == f"{TL}.core":  # Only what is reached through `tl` itself goes unexamined.
        return inspect.isfunction(found := vars(tl.core).get(leaf)) and not tl.core.is_builtin(
            found
        )
    return home.partition(".")[0] in _PLAIN_PACKAGES


def _constant_result(values: Values, node: ast.expr) -> Break | None:
    """The break by which a call, which gave a tensor, now gives a constant."""
    if not isinstance(node, ast.Call):
        return None
    if values.of(node).is_constant:
        is_builtin = (values.module.dotted(node.func) or "").startswith("builtins.")
        return recent.USED_EXTREMUM if is_builtin else recent.USED_RESULT
    callee = jitted(values.module, node.func)
    returns = [it.value for it in ast.walk(callee) if isinstance(it, ast.Return)] if callee else []
    return recent.USED_RESULT if len(returns) == 1 and values.of(returns[0]).is_constant else None


def _needs_tensor(node: ast.expr) -> bool:
    """A constant may be a tuple or a type, which have items and a shape of their own."""
    if isinstance(node, ast.Subscript):
        return any(ast.unparse(it) == "None" for it in getattr(node.slice, "elts", [node.slice]))
    if not isinstance(node, ast.Attribute) or node.attr not in _TENSOR_MEMBERS:
        return False
    given = getattr(node.value, "args", ())
    return node.attr == "to" or not any(getattr(it, "attr", None) == "type" for it in given)


def in_kernel(values: Values, node: ast.expr) -> Iterator[Finding]:
    module = values.module
    if _needs_tensor(node):
        if change := _constant_result(values, node.value):  # type: ignore[attr-defined]
            yield Finding(node, "using a constant result as a tensor", change)
    if isinstance(node, ast.Subscript):
        value, indices = values.of(node.value), getattr(node.slice, "elts", [node.slice])
        colons = sum(ast.unparse(it) == ":" for it in indices)
        # An argument may be a tuple, which `[:]` copies.
        is_tensor = not value.is_constant and (value.rank or len(indices) > 1)
        if value.rank is not None and is_tensor and colons > value.rank:
            yield Finding(node, "more colons than dimensions", recent.SURPLUS_INDEX)
    elif isinstance(node, ast.Compare) and getattr(node.left, "attr", None) == "address_space":
        if values.of(node.comparators[0]).number is not None:
            yield Finding(node, "a numbered address space", recent.ADDRESS_SPACE)
    elif isinstance(node, ast.Call):
        name, args = called(module, node)
        if _is_plain_function(module, node.func):
            yield Finding(
                node, f"the plain function {ast.unparse(node.func)}", recent.PLAIN_FUNCTION
            )
        elif name == "is_tuple":
            yield Finding(node, "dtype.is_tuple", recent.REWRITTEN[f"{TL}.core.dtype.is_tuple"])
        elif name == "dot" and argument(node, args, 6, "out_dtype") is None:
            if values.of(argument(node, args, 2, "acc")).dtype == tl.int32:
                yield Finding(node, "an int32 accumulator without out_dtype", recent.ACCUMULATOR)


def _is_list(module: Module, node: ast.expr) -> bool:
    return isinstance(definition(module, node), ast.List | ast.ListComp)


def on_host(module: Module, node: ast.AST) -> Iterator[Finding]:
    if isinstance(node, ast.Assign) and len(getattr(node.targets[0], "elts", ())) == 4:
        if getattr(getattr(node.value, "value", None), "attr", None) == "device_caches":
            yield Finding(node, "unpacking four of device_caches", recent.DEVICE_CACHES)
    if not isinstance(node, ast.Call):
        return
    if triton_name(module, node.func) == "Config" and node.args:
        for value in getattr(node.args[0], "values", ()):
            if _is_list(module, value):
                yield Finding(value, "a list in a Config", recent.LIST_IN_CONFIG)
    elif (kernel := launched(node)) and jitted(module, kernel):
        given = [*node.args, *(it.value for it in node.keywords if it.arg != "grid")]
        for value in (it for it in given if _is_list(module, it)):
            yield Finding(value, "a list as a constexpr", recent.LIST_CONSTEXPR)
