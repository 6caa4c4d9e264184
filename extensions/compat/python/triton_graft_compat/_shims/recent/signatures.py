"""Calls whose arguments have moved, been renamed or become required."""

import builtins
import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language import core, semantic

from ... import _catalog, _report
from ... import _recent_catalog as recent
from ..._calls import stock, takes, wrap_builtin, wrap_jitted
from ..._frontend import HAS_SEMANTIC, unwrap
from ..._meanings import restores

_ADDRESS_SPACES = {1: "global", 4: "constant"}


def _flip(call: Callable[..., Any], x: Any, dim: Any = None) -> Any:
    if unwrap(dim) is None:
        _report.warn("tl.flip without dim", _catalog.FLIP)
    return call(x, tl.constexpr(-1) if unwrap(dim) is None else dim)


def _softmax(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    names = ("x", "dim", "keep_dims", "ieee_rounding")
    if len(args) == 2 and isinstance(unwrap(args[1]), bool) and "ieee_rounding" not in kwargs:
        _report.warn("tl.softmax's ieee_rounding by position", recent.arguments("3.4"))
        return call(args[0], ieee_rounding=args[1], **kwargs)
    is_keyword_only = "keep_dims" in (tl.softmax.fn.__kwdefaults__ or {})
    if is_keyword_only and 2 < len(args) <= len(names):
        _report.warn("tl.softmax's keep_dims by position", recent.arguments("3.9"))
        return call(*args[:2], **dict(zip(names[3:], args[3:], strict=False)), **kwargs)
    return call(*args, **kwargs)


def _unsqueeze(call: Callable[..., Any], x: Any, dim: Any) -> Any:
    if unwrap(dim) < 0 and restores(recent.UNSQUEEZE, "tl.unsqueeze with a negative dim"):
        dim = tl.constexpr(max(0, len(x.shape) + unwrap(dim)))
    return call(x, dim)


def _dot(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    acc = unwrap(args[2] if len(args) > 2 else kwargs.get("acc"))
    if len(args) < 7 and "out_dtype" not in kwargs and getattr(acc, "dtype", None) == tl.int32:
        _report.warn("An int32 accumulator without out_dtype", recent.ACCUMULATOR)
        kwargs["out_dtype"] = tl.int32
    return original(*args, **kwargs)


def _dot_scaled(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 9 and isinstance(unwrap(args[8]), tl.dtype):
        _report.warn("tl.dot_scaled's out_dtype by position", recent.arguments("3.4"))
        return original(*args[:8], out_dtype=args[8], **kwargs)
    return original(*args, **kwargs)


def _store(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The method holds on to the function as it was before the shim for block pointers."""
    return core.store(*args, **kwargs)


def _index(original: Callable[..., Any], tensor: Any, indices: Any, **context: Any) -> Any:
    parts = list(indices) if isinstance(indices, tl.tuple | list | tuple) else [indices]
    colons = [
        position
        for position, it in enumerate(parts)
        if isinstance(it, builtins.slice | core.slice)
        and all(unwrap(bound) is None for bound in (it.start, it.stop, it.step))
    ]
    if surplus := colons[len(tensor.shape) :]:
        _report.warn("More colons than dimensions", recent.SURPLUS_INDEX)
        indices = [it for position, it in enumerate(parts) if position not in surplus]
    return original(tensor, indices, **context)


class _AddressSpace(str):
    """A name that is also equal to the number that it replaced."""

    def __eq__(self, other: object) -> bool:
        return (
            str.__eq__(self, _ADDRESS_SPACES.get(other, other) if type(other) is int else other)
            is True
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def _pointer_type(original: Callable[..., None], pointer: Any, *args: Any, **kwargs: Any) -> None:
    original(pointer, *args, **kwargs)
    space = unwrap(pointer.address_space)
    if type(space) is int and space in _ADDRESS_SPACES:
        _report.warn("A numbered address space", recent.ADDRESS_SPACE)
        space = _ADDRESS_SPACES[space]
    if isinstance(space, str):
        pointer.address_space = _AddressSpace(space)


def _defaulted(name: str, since: str, defaults: dict[int, Any]) -> Callable[..., Any]:
    """Supplies the parameters that a release added at these positions, with no default."""

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if len(args) + len(kwargs) + len(defaults) == len(inspect.signature(original).parameters):
            advice = "pass the new ones too"
            _report.warn(f"{name} with its old arguments", recent.arguments(since, advice))
            given = list(args)
            for position, value in defaults.items():
                given.insert(position, value)
            return original(*given, **kwargs)
        return original(*args, **kwargs)

    return call


def _with_hints(name: str, *old: str) -> Callable[..., Any]:
    """Takes the `old` parameters of a memory access, whose two hints have become one policy."""

    def call(original: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if len(args) + len(kwargs) != len(old):
            return original(owner, *args, **kwargs)
        change = recent.arguments("3.9", f"call tl.{name}")
        _report.warn(f"The semantic's {name} with its old arguments", change)
        given = dict(zip(old, args, strict=False)) | kwargs
        if given.pop("boundary_check", None) or given.pop("padding_option", None):
            raise ValueError(f"a block pointer needs tl.{name}, and not the semantic's")
        given.pop("padding_option", None)
        hints = given.pop("cache_modifier"), given.pop("eviction_policy")
        return original(owner, **given, cache_policy=core._normalize_cache_policy(None, *hints))

    return call


def _legalize(original: Callable[..., Any], lhs: Any, rhs: Any, *args: Any, **kwargs: Any) -> Any:
    (context,) = *args, *kwargs.values()
    if not hasattr(context, "builder"):
        _report.warn("binary_op_type_legalization with a builder", _catalog.BUILDER)
        context = semantic.TritonSemantic(context)
    return original(lhs, rhs, context)


def _make_ir(original: Callable[..., Any], source: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "target" not in kwargs and not isinstance(next(iter(args), None), GPUTarget):
        if len(args) + len(kwargs) == 4:
            _report.warn(
                "make_ir without a target", recent.arguments("3.5", "pass the target first")
            )
            args = (triton.runtime.driver.active.get_current_target(), *args)
    return original(source, *args, **kwargs)


def _config(original: Callable[..., None], config: Any, /, *args: Any, **kwargs: Any) -> None:
    # The sixth is a hook now, and was a number.
    if len(args) > 5 and type(args[5]) is int:
        names = (*_catalog.WARP_SPECIALIZATION_OPTIONS, "maxnreg", "pre_hook")
        args, kwargs = args[:4], dict(zip(names, args[4:], strict=False)) | kwargs
    original(config, *args, **kwargs)


def _install_semantic(patch: Any) -> None:
    methods = semantic.TritonSemantic
    added: dict[str, tuple[str, dict[int, Any]]] = {
        "histogram": ("3.4", {3: None}),
        "dot_scaled": ("3.4", {9: True, 10: True}),
    }
    if takes(methods.device_assert, "mask"):
        added["device_assert"] = "3.5", {3: None}
    for name, (since, defaults) in added.items():
        patch.wrap(methods, name, _defaulted(f"The semantic's {name}", since, defaults))
    if takes(methods.load, "cache_policy"):
        hints = "cache_modifier", "eviction_policy"
        load = "ptr", "mask", "other", "boundary_check", "padding_option", *hints, "is_volatile"
        store = "ptr", "val", "mask", "boundary_check", *hints
        for name, old in (
            ("load", load),
            ("store", store),
            ("descriptor_load", ("desc", "offsets", *hints)),
        ):
            patch.wrap(methods, name, _with_hints(name, *old))
    patch.wrap(core, "binary_op_type_legalization", _legalize)


def install(patch: Any) -> None:
    if not HAS_SEMANTIC:
        return
    _install_semantic(patch)
    patch.wrap(triton.Config, "__init__", _config)
    wrap_builtin(patch, tl.dot_scaled, _dot_scaled)
    wrap_jitted(patch, tl.softmax, _softmax)
    if "<= dim" in inspect.getsource(tl.flip.fn):  # It checks dim before giving it its default.
        wrap_jitted(patch, tl.flip, _flip)
    if hasattr(tl, "unsqueeze") and "_dim" in inspect.getsource(tl.unsqueeze.fn):
        wrap_jitted(patch, tl.unsqueeze, _unsqueeze)
    if takes(ASTSource.make_ir, "target"):
        patch.wrap(ASTSource, "make_ir", _make_ir)
        patch.wrap(tl, "str_to_ty", _defaulted("tl.str_to_ty", "3.5", {1: None}))
        if inspect.signature(stock(tl.dot)).parameters["out_dtype"].default is not None:
            wrap_builtin(patch, tl.dot, _dot)
    if tl.pointer_type(tl.int8).address_space != 1:
        patch.wrap(tl.pointer_type, "__init__", _pointer_type)
        patch.wrap(tl.tensor, "store", _store)
        wrap_builtin(patch, tl.tensor.__getitem__, _index)
