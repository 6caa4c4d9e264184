"""Calls and attributes that Triton 2.0 to 3.2 accepted. Removed names are found by `names`."""

import ast
from collections.abc import Iterator

from ..module import Finding, Module
from . import arguments, launches, tuning


def find(module: Module) -> Iterator[Finding]:
    for node in module.nodes:
        if isinstance(node, ast.Call) and not module.recovers(node, "TypeError"):
            for unit in (arguments, launches, tuning):
                yield from unit.in_call(module, node)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            if not module.recovers(node, "AttributeError"):
                yield from launches.in_member(module, node)
