"""Arguments that a launch once took: lists, and values that do not fit an annotation."""

import copy
import math
import numbers
import re
from collections.abc import Callable
from typing import Any

import triton
from triton.runtime import jit

from ... import _recent_catalog as recent
from ... import _report


def _was_ignored(parameter: Any) -> bool:
    """Triton 3.3 obeyed only `bool` and the integer types that have a width."""
    written = parameter._param.annotation
    return written in (int, "int") or parameter.annotation_type.startswith(("fp", "bf"))


def _contradicts(annotation: str, value: Any, is_dereferenced: bool) -> bool:
    if not isinstance(value, numbers.Number):
        # A launcher takes a tensor of one element for that number.
        return is_dereferenced or math.prod(getattr(value, "shape", [0])) != 1
    is_i32 = isinstance(value, numbers.Integral) and -(2**31) <= int(value) < 2**31
    return annotation == "i32" and not is_i32


def _create_binder(original: Callable[..., Any], kernel: Any) -> tuple[Any, ...]:
    *rest, backend, typed = original(kernel)
    doubtful = [it for it in kernel.params if not it.is_constexpr and _was_ignored(it)]
    if not doubtful:
        return *rest, backend, typed
    bare = [copy.copy(it) for it in kernel.params]
    for it in doubtful:
        bare[it.num].annotation_type = ""
    addresses = set(re.findall(r"\b(?:load|store|atomic_\w+)\(\s*(\w+)", kernel.src))
    untyped = jit.create_function_from_signature(kernel.signature, bare, backend)

    def bind(*given: Any, **named: Any) -> Any:
        values, kinds, options = typed(*given, **named)
        for it in doubtful:
            if _contradicts(it.annotation_type, values[it.name], it.name in addresses):
                _report.warn(
                    f"An argument that does not fit the annotation of {it.name}", recent.ANNOTATION
                )
                kinds[it.num] = untyped(*given, **named)[1][it.num]
        return values, kinds, options

    return *rest, backend, bind


def _cache_key(original: Callable[..., str], memo: Any, specialization: Any, options: Any) -> str:
    try:
        return original(memo, specialization, options)
    except TypeError:  # Only the memo needs a hash.
        key = original(_NoMemo(), specialization, options)
        _report.warn("A list as a constexpr", recent.LIST_CONSTEXPR)
        return key


class _NoMemo:
    def get(self, key: Any, default: Any) -> Any:
        return default

    def __setitem__(self, key: Any, value: Any) -> None:
        pass


def install(patch: Any) -> None:
    if hasattr(triton, "knobs"):
        patch.wrap(jit.JITFunction, "create_binder", _create_binder)
    if hasattr(jit, "compute_cache_key"):
        patch.wrap(jit, "compute_cache_key", _cache_key)
