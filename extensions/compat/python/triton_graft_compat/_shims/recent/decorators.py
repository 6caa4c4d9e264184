"""What `triton.jit` and `triton.autotune` once let pass."""

import ast
import contextlib
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import triton
from triton.compiler.code_generator import CodeGenerator
from triton.runtime import jit
from triton.runtime.autotuner import Autotuner

from ... import _recent_catalog as recent
from ... import _report
from ..global_values import python_digest


def _visit_parameter(original: Callable[..., Any], generator: Any, node: ast.arg) -> Any:
    for it in generator.jit_fn.params:
        is_listed = it.do_not_specialize or it.do_not_specialize_on_alignment
        if it.name == node.arg and it.is_constexpr and is_listed:
            _report.warn("A constexpr in do_not_specialize", recent.NOT_SPECIALIZED)
            return node.arg
    return original(generator, node)


def _define(original: Callable[..., None], function: Any, *args: Any, **kwargs: Any) -> None:
    original(function, *args, **kwargs)
    parameters = list(function.signature.parameters.values())
    named = [it for it in parameters if it.kind is not it.VAR_KEYWORD]
    if isinstance(function, jit.JITFunction) and len(named) < len(parameters):
        code = function.fn.__code__
        line = code.co_filename, code.co_firstlineno
        _report.warn("A jitted function with **kwargs", recent.ANY_KEYWORDS, line)
        function.signature = function.signature.replace(parameters=named)
        function.ignores_other_keywords = True


def _call(
    original: Callable[..., Any],
    generator: Any,
    fn: Any,
    args: Any,
    kwargs: Any,
    *rest: Any,
    **more: Any,
) -> Any:
    # No release let the function read them.
    if getattr(fn, "ignores_other_keywords", False):
        kwargs = {key: it for key, it in kwargs.items() if key in fn.arg_names}
    return original(generator, fn, args, kwargs, *rest, **more)


def _identity(value: Any) -> str | None:
    """Text that changes with what a plain function returns. None if that cannot be told."""
    function = inspect.unwrap(value)
    name = f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', '')}"
    if isinstance(function, FunctionType):
        if name.startswith("triton."):  # Triton's sources are in every key.
            return name
        with contextlib.suppress(OSError):
            return None if name.endswith("<lambda>") else name + python_digest(function)
    is_native = inspect.isbuiltin(function) and inspect.ismodule(function.__self__)
    return name if is_native or type(function).__name__ == "ufunc" else None


def _record_reference(
    original: Callable[..., None], finder: Any, value: Any, *args: Any, **kwargs: Any
) -> None:
    try:
        original(finder, value, *args, **kwargs)
    except RuntimeError as error:
        if str(error) != f"Unsupported function referenced: {value}" or not (
            identity := _identity(value)
        ):
            raise
        _report.warn(f"The plain function {value.__name__} in {finder.name}", recent.PLAIN_FUNCTION)
        finder.hasher.update(identity.encode())


def _tuner(original: Callable[..., None], tuner: Any, *args: Any, **kwargs: Any) -> None:
    order = "fn", "arg_names", "configs", "key", "reset_to_zero", "restore_value"
    given = dict(zip(order, args, strict=False)) | kwargs
    known = given.get("arg_names", ())
    unknown = [name for it in order[3:] for name in given.get(it) or () if name not in known]
    if not unknown:
        return original(tuner, *args, **kwargs)
    _report.warn(f"Tuning by {unknown[0]}, which is no parameter,", recent.UNKNOWN_KEY)
    # The lists stay whole: to restore nothing in silence would give wrong results.
    given["arg_names"] = [*known, *unknown]
    if len(args) > 1:
        original(tuner, args[0], given["arg_names"], *args[2:], **kwargs)
    else:
        original(tuner, **given)
    tuner.arg_names = known


def _hash_config(original: Callable[..., int], config: Any) -> int:
    try:
        return original(config)
    except TypeError:
        _report.warn("A list in a Config", recent.LIST_IN_CONFIG)
        return hash(tuple(config.kwargs))


def install(patch: Any) -> None:
    if "__hash__" in vars(triton.Config):
        patch.wrap(triton.Config, "__hash__", _hash_config)
    if hasattr(jit.DependenciesFinder, "record_reference"):
        patch.wrap(jit.DependenciesFinder, "record_reference", _record_reference)
    if "do_not_specialize" in inspect.unwrap(CodeGenerator.visit_arg).__code__.co_names:
        patch.wrap(CodeGenerator, "visit_arg", _visit_parameter)
    if "VAR_KEYWORD" in inspect.unwrap(jit.JITFunction.__init__).__code__.co_names:
        patch.wrap(jit.JITCallable, "__init__", _define)
        patch.wrap(CodeGenerator, "call_JitFunction", _call)
    if "ValueError" in inspect.unwrap(Autotuner.__init__).__code__.co_names:
        patch.wrap(Autotuner, "__init__", _tuner)
