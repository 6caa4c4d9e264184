"""Calls and attributes that Triton 2.0 to 3.2 accepted. Removed names are found by `names`."""

import ast
from collections.abc import Iterator

from ..._early_catalog import LIST_TARGET
from ..module import Finding, Module
from ..recent.values import Values
from . import arguments, launches, tuning, types


def find(module: Module) -> Iterator[Finding]:
    values = Values(module)
    for node in module.nodes:
        if isinstance(node, ast.Call) and not module.recovers(node, "TypeError"):
            for unit in (arguments, launches, tuning):
                yield from unit.in_call(module, node)
            if module.in_kernel(node):
                yield from types.in_call(values, node)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            if not module.recovers(node, "AttributeError"):
                yield from launches.in_member(module, node)
        elif isinstance(node, ast.List) and isinstance(node.ctx, ast.Store):
            if module.in_kernel(node):
                yield Finding(node, "assigning to a list of names", LIST_TARGET)
