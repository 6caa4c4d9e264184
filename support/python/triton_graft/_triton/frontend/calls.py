"""Lets an extension change a kernel's calls of `@triton.jit` functions."""

import contextvars
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator

from ..._patch import Patch
from ..permanent import wrap
from . import generators, values

#: By the function's id: the function, and `enter`, which holds the chain of its wrappers.
_entries: dict[int, Any] = {}
#: The function that is being called, and then those among its arguments.
_called: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("called")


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


def _functions_in(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for item in value:
            yield from _functions_in(item)
    elif hasattr(type(value), "cache_key"):
        yield getattr(value, "__func__", value)


def separate_namesakes(patch: Patch, should_separate: Callable[[], bool] = lambda: True) -> None:
    """Compiles each of two functions that have one name, where Triton calls the first twice.

    `should_separate()` is asked for each call of a later one.
    """

    def call(
        stock: Any, generator: Any, fn: Any, args: Any, kwargs: Any, *rest: Any, **more: Any
    ) -> Any:
        token = _called.set(list(_functions_in(values.plain([fn, *args, *kwargs.values()]))))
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
