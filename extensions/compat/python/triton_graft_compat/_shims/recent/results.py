"""Results that are constants: of `min` and `max`, of jitted functions, and of adding tuples."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator
from triton.language import core

from ... import _recent_catalog as recent
from ..._calls import wrap_builtin
from ..._frontend import unwrap
from ..._meanings import restores


def _extremum(name: str, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if all(isinstance(unwrap(it), numbers.Real) for it in args):
        if restores(recent.CONSTANT_EXTREMUM, f"{name} of constants"):
            args = tuple(map(kwargs["_semantic"].to_tensor, args))
    return original(*args, **kwargs)


def _as_tensors(value: Any, what: str, semantic: Any) -> Any:
    if isinstance(value, tl.tuple):
        parts = [_as_tensors(it, what, semantic) for it in value.values]
        if all(new is old for new, old in zip(parts, value.values, strict=True)):
            return value
        return tl.tuple(parts, tl.tuple_type([it.type for it in parts], value.type.fields))
    if isinstance(unwrap(value), numbers.Real) and restores(recent.CONSTANT_RESULT, what):
        return semantic.to_tensor(value)
    return value


def _call(original: Callable[..., Any], generator: Any, fn: Any, *args: Any, **kwargs: Any) -> Any:
    what = f"A constant that {fn.__name__} returns"
    return _as_tensors(original(generator, fn, *args, **kwargs), what, generator.semantic)


def _concatenate(original: Callable[..., Any], left: Any, right: Any) -> Any:
    """`x.shape + [1]` leaves a bare 1 in the tuple, which no jitted function can be given."""
    parts = original(left, right).values
    return tl.tuple([tl.constexpr(it) if isinstance(it, numbers.Real) else it for it in parts])


def install(patch: Any) -> None:
    if hasattr(core, "_normalize_tuple") and not hasattr(code_generator, "normalize_value"):
        patch.wrap(tl.tuple, "__add__", _concatenate)
    for name in ("min", "max"):
        if builtin := vars(core).get(f"builtin_{name}"):
            wrap_builtin(patch, builtin, functools.partial(_extremum, name))
    if hasattr(CodeGenerator, "handle_returns"):
        patch.wrap(CodeGenerator, "call_JitFunction", _call)
