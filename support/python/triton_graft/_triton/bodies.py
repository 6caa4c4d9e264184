"""Changes what a function does for all who hold it, such as from `from triton import compile`."""

import types
from collections.abc import Callable
from typing import Any

from .._patch import Patch


def _call_in_place(*args: Any, _graft_wrapper: Any = None, **kwargs: Any) -> Any:
    return _graft_wrapper(*args, **kwargs)


def copy_of(function: Any) -> Any:
    code, scope = function.__code__, function.__globals__
    copy = types.FunctionType(code, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    return copy


def replace_body(patch: Patch, function: Any, body: Callable[..., Any], stock: Any) -> None:
    """`stock` is a copy of the function as it was, which gives its signature."""
    # In this order it can be called at any moment, by another thread.
    keywords = {**(function.__kwdefaults__ or {}), "_graft_wrapper": body}
    patch.attribute(function, "__kwdefaults__", keywords)
    patch.attribute(function, "__code__", _call_in_place.__code__)
    patch.attribute(function, "__defaults__", None)
    patch.attribute(function, "__wrapped__", stock)
