"""Old arguments of `Config`, `ASTSource` and launches."""

import inspect
from collections.abc import Callable
from typing import Any

import triton
from triton.backends.nvidia.compiler import CUDAOptions
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction

from triton_graft.dispatch import passes_through

from .. import _catalog, _early_catalog, _recent_catalog, _report, _restore
from .early import launches
from .stand_ins.attributes import AttrsDescriptor

_HAS_CONSUMER_GROUPS = "num_consumer_groups" in inspect.signature(triton.Config).parameters
_SINCE_3_4 = dict.fromkeys(
    () if _HAS_CONSUMER_GROUPS else _catalog.WARP_SPECIALIZATION_OPTIONS, _catalog.CONFIG
)
_CONFIG_OPTIONS = _SINCE_3_4 | dict.fromkeys(
    _early_catalog.CONFIG_OPTIONS, _early_catalog.CONFIG_OPTION
)
_LAUNCH_OPTIONS = _SINCE_3_4 | dict.fromkeys(
    _early_catalog.LAUNCH_OPTIONS, _early_catalog.CONFIG_OPTION
)
if not hasattr(CUDAOptions, "cluster_dims"):
    _LAUNCH_OPTIONS["cluster_dims"] = _catalog.CLUSTER_DIMS  # The compiler always overwrote it.
if not _HAS_CONSUMER_GROUPS:
    _LAUNCH_OPTIONS["instruction_sched_variant"] = _recent_catalog.SCHEDULE
_OLD_KEYWORDS = frozenset([*_LAUNCH_OPTIONS, *_early_catalog.LAUNCH_PLACES])


def _config(original: Callable[..., None], config: Any, /, *args: Any, **kwargs: Any) -> None:
    if len(args) > 3 and (callable(args[-1]) or isinstance(args[-1], bool)):
        # The hook came last, after num_stages or after Triton 2.2's enable_warp_specialization.
        if len(args) == 4 or isinstance(args[4], bool):
            _report.warn("Config's old order of arguments", _early_catalog.CONFIG_HOOK)
            kwargs |= {"pre_hook": args[-1]} if callable(args[-1]) else {}
            args = args[: 3 if len(args) == 4 else 4]
    for name in _CONFIG_OPTIONS.keys() & kwargs.keys():
        _report.warn(name, _CONFIG_OPTIONS[name])
        setattr(config, name, kwargs.pop(name))
    original(config, *args, **kwargs)


@passes_through  # Triton refuses all that it changes.
def _run(original: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "warmup" in kwargs and _OLD_KEYWORDS.isdisjoint(kwargs):
        return original(kernel, *args, **kwargs)
    for name in (_LAUNCH_OPTIONS.keys() & kwargs.keys()).difference(kernel.arg_names):
        _report.warn(name, _LAUNCH_OPTIONS[name])
        del kwargs[name]
    return launches.run(original, kernel, args, kwargs)


def _ast_source(
    original: Callable[..., None],
    source: Any,
    fn: Any,
    signature: Any,
    constexprs: Any = None,
    attrs: Any = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    is_old = "constants" in kwargs or any(isinstance(it, int) for it in constexprs or ())
    if "constants" in kwargs and constexprs is None:
        _report.warn("ASTSource(constants=)", _catalog.CONSTANTS)
        constexprs = kwargs.pop("constants")
    if isinstance(attrs, AttrsDescriptor):
        constexprs, is_old = {**(constexprs or {}), **attrs.get_constants()}, True
        attrs = {
            (it,): [["tt.divisibility", 16]]
            for it in attrs.divisible_by_16
            if it not in constexprs and fn.arg_names[it] not in constexprs
        }
    if isinstance(signature, str) and (is_old or hasattr(triton, "knobs")):
        _report.warn("A signature in one string", _catalog.SIGNATURE_STRING)
        types = [it.strip() for it in signature.split(",") if it.strip()]
        if len(types) > len(fn.arg_names):
            raise ValueError(f"{fn.__name__} has fewer parameters than {signature!r}")
        signature = dict(zip(fn.arg_names, types, strict=False))

    def by_name(table: Any) -> Any:
        if not isinstance(table, dict) or not any(isinstance(key, int) for key in table):
            return table
        _report.warn("An integer key in ASTSource", _catalog.SIGNATURE_KEYS)
        return {fn.arg_names[key] if isinstance(key, int) else key: it for key, it in table.items()}

    if isinstance(signature, dict) and "nvTmaDesc" in signature.values():
        if hasattr(triton, "knobs"):
            raise ValueError('"nvTmaDesc" is gone: write a type like "tensordesc<fp16[64, 64]>"')
    signature, constexprs = by_name(signature), by_name(constexprs)
    if is_old and constexprs:
        # A launcher would hand the kernel an argument that has been compiled in.
        signature = {key: "constexpr" if key in constexprs else it for key, it in signature.items()}
    if isinstance(signature, dict) and not hasattr(triton, "knobs"):
        # This release alone cannot compile a signature that leaves the constexprs out.
        given = {
            name: "constexpr" for name in constexprs or () if isinstance(name, str)
        } | signature
        if len(given) > len(signature):
            signature = {name: given[name] for name in fn.arg_names if name in given}
    original(source, fn, signature, constexprs, attrs, *args, **kwargs)


def install(patch: Any) -> None:
    patch.wrap(ASTSource, "__init__", _ast_source)
    patch.wrap(triton.Config, "__init__", _config)
    patch.wrap(JITFunction, "run", _run)
    _restore.members(patch, triton.Config, _SINCE_3_4, **dict.fromkeys(_SINCE_3_4, lambda _: 0))
