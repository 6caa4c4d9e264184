"""Builtins that take `_builder`, and the free functions of `semantic` that they call."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from triton.compiler.code_generator import CodeGenerator
from triton.language import core, semantic

from .. import _catalog, _frontend, _report, _restore
from .._calls import beneath


def _lenient_code() -> CodeType:
    """A body for Triton's builtin wrappers that also takes `_builder`.

    Swapping the body, not the function, reaches builtins that were imported by name. It runs in
    the globals of `triton.language.core`, with the wrapper's one closure variable.
    """
    fn: Any = None

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        builder = kwargs.pop("_builder", None)
        if kwargs.get("_semantic") is None:
            if builder is None:
                raise ValueError(
                    "Did you forget to add @triton.jit ? "
                    "(`_semantic` argument must be provided outside of JIT functions.)"
                )
            from triton.language.semantic import TritonSemantic

            kwargs["_semantic"] = TritonSemantic(builder)
        return fn(*args, **kwargs)

    return wrapper.__code__


def _existing_builtins(code: CodeType) -> Iterator[FunctionType]:
    for name, module in list(sys.modules.items()):
        if name.startswith(_catalog.TL):
            for value in vars(module).values():
                for member in vars(value).values() if isinstance(value, type) else [value]:
                    while isinstance(member, FunctionType):
                        if member.__code__ is code:
                            yield member
                        member = beneath(member)


def _takes_builder(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "_builder" in parameters and "_semantic" not in parameters


def _adapt(function: Callable[..., Any]) -> Any:
    @functools.wraps(function)
    def modern(*args: Any, _semantic: Any, **kwargs: Any) -> Any:
        _report.warn("A builtin that takes _builder", _catalog.BUILDER)
        return function(*args, _builder=_semantic.builder, **kwargs)

    old = inspect.signature(function)
    vars(modern)["__signature__"] = old.replace(
        parameters=[
            it.replace(name="_semantic") if it.name == "_builder" else it
            for it in old.parameters.values()
        ]
    )
    adapted = _frontend.builtin(modern)

    @functools.wraps(adapted)
    def either(*args: Any, _builder: Any = None, **kwargs: Any) -> Any:
        if _builder is not None:
            return function(*args, _builder=_builder, **kwargs)
        return adapted(*args, **kwargs)

    return either


def _look_up(original: Callable[..., Any], generator: Any, node: Any) -> Any:
    """Finds the builtins that were marked by hand, as PyTorch's are, and not by the decorator."""
    value = original(generator, node)
    if isinstance(value, FunctionType) and core.is_builtin(value):
        if value.__globals__ is not vars(core) and _takes_builder(value):
            return _adapt(value)
    return value


def _semantic_function(name: str) -> Any:
    if not inspect.isfunction(vars(semantic.TritonSemantic).get(name)):
        return None

    def call(*args: Any, builder: Any = None, **kwargs: Any) -> Any:
        builders = [it for it in args if hasattr(it, "create_fadd")]
        rest = [it for it in args if not hasattr(it, "create_fadd")]
        methods = semantic.TritonSemantic(builders[0] if builders else builder)
        return getattr(methods, name)(*rest, **kwargs)

    return call


def install(patch: Any) -> None:
    if not _frontend.HAS_SEMANTIC:
        return
    strict, lenient = core.builtin(lambda: None).__code__, _lenient_code()

    def builtin(original: Callable[..., Any], function: Callable[..., Any]) -> Any:
        if _takes_builder(function):
            return _adapt(function)
        wrapper = original(function)
        if str(function.__module__).startswith(_catalog.TL):
            wrapper.__code__ = lenient
        return wrapper

    for wrapper in set(_existing_builtins(strict)):
        patch.attribute(wrapper, "__code__", lenient)
    patch.wrap(core, "builtin", builtin)
    for method in ("visit_Name", "visit_Attribute"):
        patch.wrap(CodeGenerator, method, _look_up)
    _restore.provide(patch, semantic.__name__, _semantic_function)
    _restore.names(patch, core.__name__, _constexpr_to_value=core._unwrap_if_constexpr)
