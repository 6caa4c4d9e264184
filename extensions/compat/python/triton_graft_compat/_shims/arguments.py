"""Old arguments of `Config`, `ASTSource` and launches."""

import inspect
from collections.abc import Callable
from typing import Any

import triton
from triton.backends.nvidia.compiler import CUDAOptions
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction

from triton_graft.dispatch import passes_through

from .. import _catalog, _report


def _config(original: Callable[..., None], config: Any, /, *args: Any, **kwargs: Any) -> None:
    for name in _catalog.WARP_SPECIALIZATION_OPTIONS:
        if name in kwargs:
            _report.warn(name, _catalog.CONFIG)
            setattr(config, name, kwargs.pop(name))
    original(config, *args, **kwargs)


def _ast_source(
    original: Callable[..., None],
    source: Any,
    fn: Any,
    signature: Any,
    constexprs: Any = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    if "constants" in kwargs and constexprs is None:
        _report.warn("ASTSource(constants=)", _catalog.CONSTANTS)
        constexprs = kwargs.pop("constants")
    if isinstance(signature, str) and hasattr(triton, "knobs"):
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
    if isinstance(signature, dict) and not hasattr(triton, "knobs"):
        # This release alone cannot compile a signature that leaves the constexprs out.
        given = {
            name: "constexpr" for name in constexprs or () if isinstance(name, str)
        } | signature
        if len(given) > len(signature):
            signature = {name: given[name] for name in fn.arg_names if name in given}
    original(source, fn, signature, constexprs, *args, **kwargs)


def install(patch: Any) -> None:
    patch.wrap(ASTSource, "__init__", _ast_source)
    if "num_consumer_groups" in inspect.signature(triton.Config).parameters:
        return
    patch.wrap(triton.Config, "__init__", _config)
    dropped = dict.fromkeys(_catalog.WARP_SPECIALIZATION_OPTIONS, _catalog.CONFIG)
    if not hasattr(CUDAOptions, "cluster_dims"):
        dropped["cluster_dims"] = _catalog.CLUSTER_DIMS  # The compiler always overwrote it.

    @passes_through  # Triton refuses the keywords that it drops.
    def run(original: Callable[..., Any], kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        for name in dropped.keys() & kwargs.keys():
            if name not in kernel.arg_names:
                _report.warn(name, dropped[name])
                del kwargs[name]
        return original(kernel, *args, **kwargs)

    patch.wrap(JITFunction, "run", run)
