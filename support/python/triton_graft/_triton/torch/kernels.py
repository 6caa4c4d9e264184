"""Compiles and launches each of Inductor's Triton kernels as its graph's snapshot says."""

import contextvars
import dataclasses
import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

from ..._errors import CompileError
from ..._model import job as jobs
from ..._model.compilation import lacks_a_step
from ..._model.facts import Facts
from ..._model.progress import stored_in
from ..._model.snapshot import setting
from .. import dispatch, gates, launchers
from ..launch_info import launcher_of
from ..permanent import wrap
from . import examples, graphs, options, static

HEURISTICS = "torch._inductor.runtime.triton_heuristics"

#: The autotuner and the config that are being compiled.
_compiling: contextvars.ContextVar[Any] = contextvars.ContextVar("compiling", default=None)
#: Takes each CompiledKernel, if it is set.
_made: contextvars.ContextVar[list[Any] | None] = contextvars.ContextVar("made", default=None)
_needs_tritons_launcher = contextvars.ContextVar("needs_tritons_launcher", default=False)
#: The autotuner that each of Inductor's results belongs to.
_tuners: "weakref.WeakKeyDictionary[Any, weakref.ref[Any]]" = weakref.WeakKeyDictionary()


def restore_function(tuner: Any) -> None:
    """Inductor drops a kernel's function to pickle it."""
    if tuner.fn.fn is None:
        tuner.fn = tuner._reload_kernel().fn


def compile_whole(tuner: Any, config: Any, facts: Facts | None = None) -> Any:
    """Triton's CompiledKernel, of which Inductor's static launcher keeps only the binary."""
    restore_function(tuner)
    with setting(_needs_tritons_launcher, True):
        return tuner._precompile_config(config, _graft_facts=facts).kernel


def whole_kernel(tuner: Any, config: Any, kernel: Any) -> Any:
    """Triton's CompiledKernel with its function, from what a launcher has kept of it."""
    if kernel is None:
        return compile_whole(tuner, config)
    restore_function(tuner)
    kernel.src.fn = tuner.fn
    return kernel


def _loader(result: Any, kernel: Any) -> Callable[[], Any]:
    tuner, config = _tuners.get(result), result.config
    return lambda: whole_kernel(tuner(), config, kernel) if tuner else kernel


def _compile_version(tuner: Any, config: Any, facts: Facts) -> tuple[Any, Any]:
    """Triton's CompiledKernel, and Inductor's result, which may be static."""
    restore_function(tuner)
    made: list[Any] = []
    with setting(_made, made):
        result = tuner._precompile_config(config, _graft_facts=facts)
    return made[-1] if made else result.kernel, result


def _refuse_to_store(kernel: Any) -> None:
    """C++ code launches a stored binary, so it cannot be given more, or be compiled again."""
    stored = stored_in(kernel)
    for name in stored.get("failed", ()):
        raise CompileError(
            f"{name} failed on {kernel.name}, so its binary is not to be stored", name
        )
    for name in stored.get("hidden", ()):
        message = f"{kernel.name} needs {name}, which Inductor's C++ wrapper cannot supply"
        raise CompileError(message, name.rpartition(".")[0])


def install() -> None:
    module = sys.modules[HEURISTICS]

    @wrap(module.CachingAutotuner, "__init__")
    def init(stock: Any, tuner: Any, *args: Any, **kwargs: Any) -> None:
        stock(tuner, *args, **kwargs)
        tuner._graft_examples = examples.take_from(tuner.triton_meta)

    @wrap(module.CachingAutotuner, "_precompile_config")
    def precompile(
        stock: Any, tuner: Any, config: Any, *args: Any, _graft_facts: Any = None, **kwargs: Any
    ) -> Any:
        graph = graphs.of_source(repr({"backend_hash": tuner.inductor_meta.get("backend_hash")}))
        # Nothing tests the arguments of a stored binary, so it takes nothing for granted.
        is_stored = bool(tuner.inductor_meta.get("store_cubin"))
        # Inductor's own kernels never read what another of their arguments writes.
        is_custom = bool(tuner.custom_kernel)
        facts = _graft_facts or Facts(may_overlap=is_custom and is_stored)
        request = dataclasses.replace(
            graph.request,
            facts=facts,
            examples={} if is_stored else getattr(tuner, "_graft_examples", {}),
            may_be_large=is_stored,
            is_from_inductor=not is_custom,
            prepares_launcher=False,
        )
        with (
            setting(jobs.requested, request),
            setting(_compiling, (tuner, config)),
            options.taken_from(config, request.snapshot, tuner.fn.arg_names) as plain_config,
        ):
            result = stock(tuner, plain_config, *args, **kwargs)
        result.config, _tuners[result] = config, weakref.ref(tuner)
        if isinstance(result, module.TritonCompileResult):
            if is_stored:
                _refuse_to_store(result.kernel)
            elif dispatch.is_needed(result.kernel, tests_overlap=is_custom):
                # A worker's result is pickled, so the launcher is set up where it is made.
                result._graft_recompile = functools.partial(compile_whole, tuner, config), is_custom
        return result

    @wrap(module.TritonCompileResult, "make_launcher")
    def make_launcher(stock: Any, result: Any) -> Any:
        if hasattr(result, "_graft_recompile"):
            recompile, tests_overlap = result._graft_recompile
            dispatch.prepare(result.kernel, recompile, tests_overlap=tests_overlap)
        else:
            launchers.prepare(result.kernel)
        launcher = stock(result)
        if gates.examiners and (gate := gates.find(launcher_of(result.kernel))):
            gate.key, gate.load = result.kernel.hash, _loader(result, result.kernel)
            gates.note_in_graph(gate)
            if (scope := launcher.__globals__).get("runner") is gate:
                gate.holders.append(static.holder_in(scope))
        return launcher

    if hasattr(module.CachingAutotuner, "_make_launchers"):
        # Its results may have come from a worker, or from the graph's cache entry.
        @wrap(module.CachingAutotuner, "_make_launchers")
        def make_launchers(stock: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
            _tuners.update((result, weakref.ref(tuner)) for result in tuner.compile_results)
            return stock(tuner, *args, **kwargs)

    if hasattr(module, "StaticTritonCompileResult"):

        @wrap(module.StaticTritonCompileResult, "make_launcher")
        def make_static_launcher(stock: Any, result: Any) -> Any:
            launcher = stock(result)
            if gates.examiners:
                static.add_gate(result.kernel, launcher.__globals__, _loader(result, None))
                gates.note_in_graph(launcher.__globals__["runner"])
            return launcher

        # Such a kernel's binary goes into the graph's cache entry, and bypasses Triton's launcher.
        @wrap(module.StaticTritonCompileResult, "can_statically_launch")
        def can_statically_launch(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
            tuner, config = _compiling.get() or (None, None)
            is_custom = bool(getattr(tuner, "custom_kernel", False))
            if (made := _made.get()) is not None:
                made.append(kernel)
            if (
                _needs_tritons_launcher.get()
                or "hidden" in stored_in(kernel)
                or lacks_a_step(kernel)
            ):
                return None
            found = stock(kernel, *args, **kwargs)
            if found is None or not dispatch.is_needed(kernel, tests_overlap=is_custom):
                return found
            if tuner is None or not static.can_test(kernel, found):
                return None
            compile = functools.partial(_compile_version, tuner, config)
            found.run = static.StaticDispatcher(kernel, found, compile, is_custom)
            return found
