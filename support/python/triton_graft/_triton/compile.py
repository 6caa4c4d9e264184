"""Makes each `triton.compile` take one snapshot, for its key and for its steps."""

import copy
import dataclasses
import functools
import inspect
import os
import warnings
from collections.abc import Callable
from typing import Any

import triton.compiler.compiler
from triton.backends import backends
from triton.compiler import ASTSource, CompiledKernel

from .._errors import GraftError, GraftWarning
from .._model import job as jobs
from .._model import patchers
from .._model.diagnostics import show_stored
from .._model.facts import Facts
from .._model.job import Job, Request
from .._model.progress import stored_in
from .._model.snapshot import pinned, setting
from .._patch import Patch
from .._pipeline import observers
from . import (
    bodies,
    dispatch,
    launch_options,
    launchers,
    orders,
    posing,
    requests,
    rescue,
    stages,
    versions,
)
from .permanent import patch, wrap

_KNOWN_BACKENDS = {"nvidia": "cuda", "amd": "hip"}


def _attempt_until_whole(job: Job, attempt: Callable[[], Any]) -> Any:
    insist = False
    while True:
        job.snapshot, failures = job.snapshot.with_present_libraries(), len(job.failed)
        job.failure = None
        with (
            patchers.relying_on(job.snapshot, insist=insist) as job.has_its_patches,
            setting(pinned, job.snapshot),
            job.until_stored,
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


def _past_the_cache(compile: Callable[[], Any]) -> Any:
    variables = Patch()
    variables.item(os.environ, "TRITON_ALWAYS_COMPILE", "1")
    try:
        return compile()
    finally:
        variables.undo()


def _compile(stock: Callable[..., Any], request: Request, *args: Any, **kwargs: Any) -> Any:
    source = args[0] if isinstance(args[0], ASTSource) else None
    run = functools.partial(stock, *args, **kwargs)
    if (args[2] or {}).get("always_compile"):
        run = functools.partial(_past_the_cache, run)
    with setting(jobs.requested, None), setting(jobs.running, job := Job(request, source)):
        attempt = functools.partial(versions.reuse, job, args[1], args[2], run)
        kernel = rescue.compile(job, args[2], lambda: _attempt_until_whole(job, attempt))
    _warn_if_unserved(job, kernel.metadata.target.backend)
    if loaded := versions.in_memory(job, kernel):
        return loaded
    if job.has_missed and source and request.prepares_launcher:
        for on_miss in tuple(observers.on_miss):
            on_miss(orders.Order(source, args[1], args[2], request, lambda: kernel))
    kernel._graft_chosen_options, kernel._graft_options = request.chosen_options, job.options

    def recompile(facts: Facts) -> Any:
        other = dataclasses.replace(request, facts=facts, prepares_launcher=False)
        return _compile(stock, other, *args, **kwargs)

    if request.prepares_launcher and source:
        dispatch.prepare(kernel, recompile)
    elif request.prepares_launcher:
        launchers.prepare(kernel)
    for observer in tuple(observers.on_kernel):
        observer(kernel)
    return kernel


def _warn_if_unserved(job: Job, backend: str) -> None:
    if backend in _KNOWN_BACKENDS.values() or backend in jobs.backends:
        return
    steps = (step for each in job.snapshot.extensions if each.in_cache_key for step in each.steps)
    missed = {step.extension for step in steps if not step.targets or backend in step.targets}
    if missed:
        message = f"the passes of {', '.join(sorted(missed))} do not run on the {backend} back end"
        warnings.warn(message, GraftWarning, stacklevel=1)


def _patch_compile() -> None:
    """Changes the function's body, since programs hold it from `from triton import compile`."""
    module = triton.compiler.compiler
    holders = (inspect.unwrap(each.compile) for each in (module, triton.compiler, triton))
    function = next((each for each in holders if each.__globals__ is vars(module)), None)
    if function is None:
        raise GraftError("something has replaced triton.compile; import Graft's extensions first")
    stock = bodies.copy_of(function)

    def compile(src: Any, target: Any = None, options: Any = None, *args: Any, **more: Any) -> Any:
        request = requests.for_compile(target, options)
        target = posing.target_to_compile_for(target)
        # A copy carries no request, so nothing that keeps it keeps the snapshot.
        arguments = src, copy.copy(target), options, *args
        run = functools.partial(_compile, stock, request, *arguments, **more)
        if isinstance(src, ASTSource):
            orders.offer(lambda: orders.Order(src, target, options, request, run))
        return run()

    bodies.replace_body(patch(), function, compile, stock)


def _patch_backend(name: str, compiler: Any) -> None:
    # For any back end, since the front end's patches hold for all.
    @wrap(compiler, "hash")
    def hash_with_extensions(stock: Any, backend: Any) -> str:
        return str(stock(backend)) + jobs.cache_key(backend)

    @wrap(compiler, "parse_options")
    def parse_options(stock: Any, backend: Any, given: Any) -> Any:
        return launch_options.add_to(stock(backend, given), backend, given)

    if name not in _KNOWN_BACKENDS:
        return

    @wrap(compiler, "add_stages")
    def add_stages(stock: Any, backend: Any, given: Any, options: Any, *language: Any) -> None:
        stock(backend, given, options, *language)
        is_gluon = any(getattr(each, "name", None) == "GLUON" for each in language)
        stages.extend(given, backend.target, options, is_gluon)


def install() -> None:
    _patch_compile()
    for name, backend in backends.items():
        _patch_backend(name, backend.compiler)

    # Here, so that a kernel from the cache warns as a new one does.
    @wrap(CompiledKernel, "__init__")
    def init(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> None:
        stock(kernel, *args, **kwargs)
        show_stored(stored_in(kernel))
