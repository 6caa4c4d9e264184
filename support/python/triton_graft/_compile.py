"""Makes each `triton.compile` take one snapshot, for its key and for its steps."""

import copy
import dataclasses
import functools
import inspect
import types
import warnings
from collections.abc import Callable
from typing import Any

import triton.compiler.compiler
from triton.backends import backends
from triton.compiler import ASTSource, CompiledKernel

from . import _job, _overlap, _patchers, _snapshot, _state
from ._diagnostics import show_stored
from ._errors import GraftError, GraftWarning
from ._job import Job, Request
from ._patch import wrap
from ._pipeline import extend_stages
from ._snapshot import setting

_KNOWN_BACKENDS = {"nvidia": "cuda", "amd": "hip"}


def _attempt_until_whole(job: Job, attempt: Callable[[], Any]) -> Any:
    insist = False
    while True:
        job.snapshot, failures = job.snapshot.with_present_libraries(), len(job.failed)
        with (
            _patchers.relying_on(job.snapshot, insist=insist) as job.has_its_patches,
            setting(_snapshot.pinned, job.snapshot),
        ):
            try:
                kernel = attempt()
                job.confirm()
                return kernel
            except Exception:
                if not job.is_undisturbed():
                    insist = True
                elif len(job.failed) == failures:
                    raise


def _compile(stock: Callable[..., Any], request: Request, *args: Any, **kwargs: Any) -> Any:
    source = args[0] if isinstance(args[0], ASTSource) else None
    with setting(_job.requested, None), setting(_job.running, job := Job(request, source)):
        kernel = _attempt_until_whole(job, lambda: stock(*args, **kwargs))
    _warn_if_unserved(job, kernel.metadata.target.backend)
    if source and request.tests_overlap and _overlap.pairs_of(kernel):
        opposite = not request.arguments_may_overlap
        other = dataclasses.replace(request, arguments_may_overlap=opposite, tests_overlap=False)
        _overlap.dispatch(kernel, functools.partial(_compile, stock, other, *args, **kwargs))
    return kernel


def _warn_if_unserved(job: Job, backend: str) -> None:
    if backend in _KNOWN_BACKENDS.values() or backend in _job.backends:
        return
    missed = {step.extension for step in job.steps if not step.targets or backend in step.targets}
    if missed:
        message = f"the passes of {', '.join(sorted(missed))} do not run on the {backend} back end"
        warnings.warn(message, GraftWarning, stacklevel=1)


def _call_in_place(*args: Any, _graft_wrapper: Any = None, **kwargs: Any) -> Any:
    return _graft_wrapper(*args, **kwargs)


def _patch_compile() -> None:
    """Changes the function's body, since programs hold it from `from triton import compile`."""
    module = triton.compiler.compiler
    holders = (inspect.unwrap(each.compile) for each in (module, triton.compiler, triton))
    function = next((each for each in holders if each.__globals__ is vars(module)), None)
    if function is None:
        raise GraftError("something has replaced triton.compile; import Graft's extensions first")
    stock = types.FunctionType(function.__code__, vars(module), None, function.__defaults__)
    stock.__kwdefaults__ = function.__kwdefaults__

    def compile(src: Any, target: Any = None, *args: Any, **kwargs: Any) -> Any:
        request = _job.requested.get() or _job.bound_to(target) or Request(_state.current())
        # A copy carries no request, so nothing that keeps it keeps the snapshot.
        return _compile(stock, request, src, copy.copy(target), *args, **kwargs)

    function.__code__, function.__defaults__ = _call_in_place.__code__, None
    function.__kwdefaults__, function.__wrapped__ = {"_graft_wrapper": compile}, stock


def _patch_backend(name: str, compiler: Any) -> None:
    # For any back end, since the front end's patches hold for all.
    @wrap(compiler, "hash")
    def hash_with_extensions(stock: Any, backend: Any) -> str:
        return str(stock(backend)) + _job.cache_key(backend)

    if name not in _KNOWN_BACKENDS:
        return

    @wrap(compiler, "add_stages")
    def add_stages(stock: Any, backend: Any, stages: Any, options: Any, *language: Any) -> None:
        stock(backend, stages, options, *language)
        is_gluon = any(getattr(each, "name", None) == "GLUON" for each in language)
        extend_stages(stages, backend.target, options, is_gluon)


def install() -> None:
    _patch_compile()
    for name, backend in backends.items():
        _patch_backend(name, backend.compiler)

    # Here, so that a kernel from the cache warns as a new one does.
    @wrap(CompiledKernel, "__init__")
    def init(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> None:
        stock(kernel, *args, **kwargs)
        show_stored(getattr(kernel.metadata, "graft", {}))
