"""Adds functions, `with` blocks, types and dialect ops to the language of `@triton.jit` kernels."""

from collections.abc import Callable
from typing import Any

from ._triton.frontend import blocks, builtins
from ._triton.frontend.blocks import Body
from ._triton.frontend.builder import Builder, current_builder
from ._triton.frontend.calls import separate_namesakes, wrap_function
from ._triton.frontend.carries import carry_lost_variables
from ._triton.frontend.composites import Composite, CompositeType
from ._triton.frontend.operations import wrap_operation
from ._triton.frontend.placeholders import Attribute, Region
from ._triton.frontend.syntax import Computed, extend_indexing, wrap_syntax
from ._triton.install import install

__all__ = [
    "Attribute",
    "Body",
    "Builder",
    "Composite",
    "CompositeType",
    "Computed",
    "Region",
    "block",
    "builtin",
    "carry_lost_variables",
    "current_builder",
    "extend_indexing",
    "separate_namesakes",
    "wrap_function",
    "wrap_operation",
    "wrap_syntax",
]

install()


def builtin(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `function(builder, ...)` callable in kernels, as `function(...)`.

    Values known at compile time arrive as Python's own, and the others as `tl.tensor` or
    `Composite`. A method of a `Composite` is written `function(self, builder, ...)`.
    """
    return builtins.make(function, builtins.with_self_first(function, 1))


def block(function: Callable[..., Any]) -> Callable[..., Any]:
    """Has `function(builder, body, ...)` compile each `with function(...):` block of a kernel.

    `body` is a `Body`, and the other arguments are as for `builtin`. The block's statements are
    compiled only where, and as often as, the function asks.
    """
    return blocks.make(function)
