"""The rules, signatures and meanings that changed between the supported releases."""

import ast
from collections.abc import Iterator

from ..module import Finding, Module
from . import decorators, meanings, rules, signatures
from .values import Values, language_name


def find(module: Module, release: str) -> Iterator[Finding]:
    values = Values(module)
    for node in module.nodes:
        if isinstance(node, ast.Call) and not module.recovers(node, "TypeError"):
            yield from signatures.in_call(values, node, release)
        if isinstance(node, ast.expr) and module.in_kernel(node):
            yield from rules.in_kernel(values, node)
            yield from meanings.in_kernel(values, node)
        elif isinstance(node, ast.For | ast.While) and module.in_kernel(node):
            if (
                language_name(module, getattr(getattr(node, "iter", None), "func", node))
                != "static_range"
            ):
                yield from meanings.in_loop(module, node)
        elif isinstance(node, ast.FunctionDef) and module.is_jitted(node):
            yield from decorators.in_kernel_head(values, node)
        else:
            yield from rules.on_host(module, node)
