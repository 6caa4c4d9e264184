"""Knows which of Triton's code generators are at work. There is one for each function."""

import contextlib
import contextvars
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from triton.compiler.code_generator import CodeGenerator

from ..._patch import lock
from ..permanent import wrap

_FRAMES_FOR_HOOKS, _MOST_FRAMES = 3000, 2**31 - 1
_stack: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("generators", default=())


def at_work() -> tuple[Any, ...]:
    """Those of this thread's kernel, innermost first. The interpreter has none."""
    return _stack.get()


def call(generator: Any, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a `@triton.jit` function or a builtin, as a kernel's code would."""
    if hasattr(function, "cache_key"):
        return generator.call_JitFunction(function, list(args), kwargs)
    context = {"_generator": generator}
    if hasattr(generator, "semantic"):
        context["_semantic"] = generator.semantic
    else:
        context["_builder"] = generator.builder
    parameters = inspect.signature(function).parameters
    context = {name: value for name, value in context.items() if name in parameters}
    return function(*args, **kwargs, **context)


@contextlib.contextmanager
def _room_for_hooks() -> Iterator[None]:
    """Hooks add frames to each level of a kernel, which must nest as deep as it does without."""
    with lock:
        frames = min(_FRAMES_FOR_HOOKS, _MOST_FRAMES - sys.getrecursionlimit())
        sys.setrecursionlimit(sys.getrecursionlimit() + frames)
    try:
        yield
    finally:
        # The program may have lowered the limit in the meantime.
        with lock, contextlib.suppress(ValueError, RecursionError):
            sys.setrecursionlimit(sys.getrecursionlimit() - frames)


def install() -> None:
    @wrap(CodeGenerator, "visit_FunctionDef")
    def visit_function(stock: Any, generator: Any, node: Any) -> Any:
        callers = () if generator.is_kernel else _stack.get()
        token = _stack.set((generator, *callers))
        try:
            with _room_for_hooks() if generator.is_kernel else contextlib.nullcontext():
                return stock(generator, node)
        finally:
            _stack.reset(token)
