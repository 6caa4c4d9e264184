"""Lets an extension compile a kind of statement or expression in its own way."""

import ast
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator

from ..._patch import Patch
from .. import permanent
from . import values
from .builder import Builder, current_builder


class Computed(ast.expr):
    """An expression whose value is `function(*values)`, for the values of `operands`.

    With it, a handler puts a value that it has, or work of its own, into the nodes that it builds.
    """

    _fields = ("operands",)

    def __init__(self, function: Callable[..., Any] = tuple, *operands: ast.expr) -> None:
        self.function, self.operands = function, list(operands)


def _visit_computed(generator: Any, node: Computed) -> Any:
    return node.function(*map(generator.visit, node.operands))


permanent.patch().attribute(CodeGenerator, "visit_Computed", _visit_computed)


def wrap_syntax(patch: Patch, kind: type[ast.AST], handler: Callable[[Builder, Any], Any]) -> None:
    """Lets `handler(builder, node)` compile each node of a kind, or return NotImplemented.

    For an expression it returns the value. Triton need not know the kind.
    """

    def visit(stock: Any, generator: Any, node: ast.AST) -> Any:
        result = handler(Builder(generator), node) if type(node) is kind else NotImplemented
        return stock(generator, node) if result is NotImplemented else result

    method = f"visit_{kind.__name__}"
    patch.wrap(CodeGenerator, method if hasattr(CodeGenerator, method) else "generic_visit", visit)


def extend_indexing(patch: Patch, handler: Callable[[Builder, Any, tuple[Any, ...]], Any]) -> None:
    """Lets `handler(builder, tensor, indices)` give `tensor[...]`, or return NotImplemented."""

    def index(stock: Any, tensor: Any, indices: Any, **context: Any) -> Any:
        builder, plain = current_builder(), values.plain(indices)
        result = NotImplemented
        # Gluon's tensors have layouts, which a handler would lose.
        if builder is not None and not hasattr(tensor.type, "layout"):
            result = handler(builder, tensor, plain if isinstance(plain, tuple) else (plain,))
        return stock(tensor, indices, **context) if result is NotImplemented else result

    patch.wrap(tl.tensor, "__getitem__", index)
