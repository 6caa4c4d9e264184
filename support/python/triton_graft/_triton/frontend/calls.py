"""Lets an extension change a kernel's calls of `@triton.jit` functions."""

import contextvars
import functools
import types
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator

from ..._patch import Patch
from ..permanent import wrap
from . import generators

#: By the function's id: the function, and `enter`, which holds the chain of its wrappers.
_entries: dict[int, Any] = {}
#: The function that is being called, and what its name may not say of its arguments.
_called: contextvars.ContextVar[Any] = contextvars.ContextVar("called")


@functools.cache
def _send_calls_to_entries() -> None:
    @wrap(CodeGenerator, "call_JitFunction")
    def call_function(
        stock: Any, generator: Any, fn: Any, args: Any, kwargs: Any, *rest: Any, **more: Any
    ) -> Any:
        def call(*given: Any, **named: Any) -> Any:
            return stock(generator, fn, list(given), named, *rest, **more)

        if entry := _entries.get(id(fn)):
            return entry.enter(call, args, kwargs)
        return stock(generator, fn, args, kwargs, *rest, **more)


def wrap_function(patch: Patch, function: Any, replacement: Callable[..., Any]) -> None:
    """Has kernels call `replacement(call, *args, **kwargs)` for a function such as `tl.softmax`.

    `call(*args, **kwargs)` is the `@triton.jit` function itself. The interpreter is not affected.
    """

    def enter(below: Any, call: Any, args: Any, kwargs: Any) -> Any:
        return replacement(lambda *given, **named: below(call, given, named), *args, **kwargs)

    _send_calls_to_entries()
    plain = types.SimpleNamespace(
        function=function, enter=lambda call, args, kwargs: call(*args, **kwargs)
    )
    patch.wrap(_entries.setdefault(id(function), plain), "enter", enter)


def _unnamed_part(value: Any) -> Any:
    """What the name of a compiled function may not say of an argument."""
    if isinstance(value, tl.constexpr):
        return _unnamed_part(value.value)
    if isinstance(value, tl.core.tuple):
        return tuple(value.type.fields or ()), tuple(map(_unnamed_part, value))
    if isinstance(value, tuple | list):
        return getattr(value, "_fields", ()), tuple(map(_unnamed_part, value))
    if hasattr(type(value), "cache_key"):
        return getattr(value, "__func__", value)
    return value if isinstance(value, str) else None


def separate_namesakes(patch: Patch, should_separate: Callable[[], bool] = lambda: True) -> None:
    """Compiles each of two functions that have one name, where Triton calls the first twice.

    It does the same for two calls whose tuples are grouped or labelled differently.
    `should_separate()` is asked for each call of a later one.
    """

    def call(
        stock: Any, generator: Any, fn: Any, args: Any, kwargs: Any, *rest: Any, **more: Any
    ) -> Any:
        # Gluon gives a partition its arguments as a generator.
        parameters, args = fn.signature.parameters, list(args)
        given = {name: each.default for name, each in parameters.items()}
        given |= dict(zip(parameters, args), **kwargs)
        token = _called.set(_unnamed_part([fn, *given.values(), *args[len(parameters) :]]))
        try:
            return stock(generator, fn, args, kwargs, *rest, **more)
        finally:
            _called.reset(token)

    def mangle(stock: Any, *args: Any, **kwargs: Any) -> str:
        name: str = stock(*args, **kwargs)
        if not (at_work := generators.at_work()) or not (called := _called.get(None)):
            return name
        namesakes = vars(at_work[-1]).setdefault("_graft_namesakes", {}).setdefault(name, [])
        if called not in namesakes:
            namesakes.append(called)
        place = namesakes.index(called)
        return f"{name}_{place}" if place and should_separate() else name

    patch.wrap(CodeGenerator, "call_JitFunction", call)
    patch.wrap(code_generator, "mangle_fn", mangle)
