"""Changes the calls of one of Triton's functions, under whatever name a kernel reaches it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import triton.language as tl

from triton_graft.language import current_builder, wrap_function

from ._frontend import interpreting


def beneath(function: Any) -> Any:
    """What a shim wraps, or what an interpreter has left a lambda in place of. Otherwise None."""
    return vars(function).get("__wrapped__") or (function.__kwdefaults__ or {}).get("member")


def stock(builtin: Any) -> Any:
    """The builtin as Triton made it."""
    return builtin if builtin.__globals__ is vars(tl.core) else stock(beneath(builtin))


def wrap_builtin(patch: Any, builtin: Any, wrapper: Callable[..., Any]) -> None:
    """Sends each call to `wrapper(original, *args, **kwargs)`, from inside the builtin."""
    (cell,) = stock(builtin).__closure__
    patch.attribute(cell, "cell_contents", functools.partial(wrapper, cell.cell_contents))


def wrap_jitted(patch: Any, function: Any, wrapper: Callable[..., Any]) -> None:
    """Sends each call to `wrapper(call, *args, **kwargs)`. `call` takes the arguments alone."""

    def interpreted(original: Callable[..., Any], fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        if fn is function:
            return wrapper(functools.partial(original, fn), *args, **kwargs)
        return original(fn, *args, **kwargs)

    if interpreting():
        patch.wrap(type(function), "__call__", interpreted)
    else:
        wrap_function(patch, function, wrapper)


def evaluate(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls a function as the kernel would."""
    builder = current_builder()
    return builder.call(function, *args, **kwargs) if builder else function(*args, **kwargs)


def takes(function: Any, parameter: str) -> bool:
    return parameter in inspect.signature(getattr(function, "fn", function)).parameters
