"""Makes Inductor's caches, kernels and worker processes follow their graph's snapshot."""

import contextvars
import dataclasses
import functools
import sys
import threading
from typing import Any

from . import _graphs, _job, _overlap, _snapshot
from ._compilation import lacks_a_step
from ._errors import CompileError
from ._graphs import Graph
from ._import_hooks import when_imported
from ._install import install as install_core
from ._job import Request
from ._patch import wrap
from ._snapshot import setting
from ._state import Recipe

_ASYNC_COMPILE = "torch._inductor.async_compile"
_CODE_CACHE = "torch._inductor.codecache"
_HEURISTICS = "torch._inductor.runtime.triton_heuristics"
_TRITON_UTILITIES = "torch.utils._triton"

_submitting = threading.RLock()
_tuner: contextvars.ContextVar[Any] = contextvars.ContextVar("tuner", default=None)


def _compile_in_worker(
    path: list[str], recipe: Recipe, key: str, backend_options: Any, *args: Any
) -> Any:
    from torch._inductor.runtime.compile_tasks import _worker_compile_triton

    sys.path += [folder for folder in path if folder not in sys.path]
    install_core()
    with _graphs.standing_for(Graph(key, Request(recipe.follow(), backend_options))):
        return _worker_compile_triton(*args)


def _patch_workers() -> None:
    module: Any = sys.modules[_ASYNC_COMPILE]
    stock_pool = module.AsyncCompile.use_process_pool

    def use_process_pool(self: Any = None) -> bool:
        # A worker could not import an extension that a script defines.
        if any(each.unique for each in _graphs.current().request.snapshot.extensions):
            return False
        return bool(stock_pool() if hasattr(stock_pool, "__self__") else stock_pool(self))

    module.AsyncCompile.use_process_pool = use_process_pool

    @wrap(module.AsyncCompile, "triton")
    def triton(
        stock: Any, self: Any, kernel_name: str, source_code: str, *args: Any, **kwargs: Any
    ) -> Any:
        graph = _graphs.of_source(source_code)
        recipe, options = Recipe.of(graph.request.snapshot), graph.request.backend_options
        with _submitting, _graphs.standing_for(graph):
            module._worker_compile_triton = functools.partial(
                _compile_in_worker, sys.path, recipe, graph.key, options
            )
            # The source is the kernel's key in memory. Saved code may name another snapshot.
            return stock(self, kernel_name, graph.mark_source(source_code), *args, **kwargs)


def _patch_graph_caches() -> None:
    # Both graph caches hash this object's fields. `cache_key_tag` belongs to the user.
    @wrap(sys.modules[_CODE_CACHE].FxGraphHashDetails, "__init__")
    def init(stock: Any, details: Any, *args: Any, **kwargs: Any) -> None:
        stock(details, *args, **kwargs)
        if key := _graphs.current().key:
            details.graft_key = key


def _patch_source_hash() -> None:
    module = sys.modules[_TRITON_UTILITIES]
    cache_clear = module.triton_hash_with_backend.cache_clear

    @wrap(module, "triton_hash_with_backend")
    def triton_hash(stock: Any) -> str:
        with setting(_snapshot.pinned, _snapshot.EMPTY):
            plain = stock()
        return _graphs.current().mark(plain)

    module.triton_hash_with_backend.cache_clear = cache_clear


def _compile_for_overlap(tuner: Any, config: Any) -> Any:
    if tuner.fn.fn is None:  # Inductor drops it to pickle the kernel.
        tuner.fn = tuner._reload_kernel().fn
    return tuner._precompile_config(config, _graft_overlap=True).kernel


def _patch_kernels() -> None:
    module = sys.modules[_HEURISTICS]

    @wrap(module.CachingAutotuner, "_precompile_config")
    def precompile(
        stock: Any, tuner: Any, config: Any, *args: Any, _graft_overlap: bool = False, **kwargs: Any
    ) -> Any:
        graph = _graphs.of_source(repr({"backend_hash": tuner.inductor_meta.get("backend_hash")}))
        # C++ code launches a stored binary, so nothing can test its arguments or compile it again.
        is_stored = bool(tuner.inductor_meta.get("store_cubin"))
        # Inductor's own kernels never read what another of their arguments writes.
        may_overlap = tuner.custom_kernel and (is_stored or _graft_overlap)
        request = dataclasses.replace(
            graph.request, arguments_may_overlap=may_overlap, tests_overlap=False
        )
        with setting(_job.requested, request), setting(_tuner, tuner):
            result = stock(tuner, config, *args, **kwargs)
        if isinstance(result, module.TritonCompileResult):
            if is_stored and lacks_a_step(result.kernel):
                name = result.kernel.metadata.graft["failed"][0]
                message = (
                    f"{name} failed on {result.kernel.name}, so its binary is not to be stored"
                )
                raise CompileError(message, name)
            if tuner.custom_kernel and not may_overlap and _overlap.pairs_of(result.kernel):
                result._graft_other = functools.partial(_compile_for_overlap, tuner, config)
        return result

    @wrap(module.TritonCompileResult, "make_launcher")
    def make_launcher(stock: Any, result: Any) -> Any:
        if hasattr(result, "_graft_other"):
            _overlap.dispatch(result.kernel, result._graft_other)
        return stock(result)

    if hasattr(module, "StaticTritonCompileResult"):
        # Such a kernel's binary goes into the graph's cache entry, and bypasses Triton's launcher.
        @wrap(module.StaticTritonCompileResult, "can_statically_launch")
        def can_statically_launch(stock: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
            is_tested = getattr(_tuner.get(), "custom_kernel", False) and _overlap.pairs_of(kernel)
            return None if is_tested or lacks_a_step(kernel) else stock(kernel, *args, **kwargs)


def install() -> None:
    _graphs.install()
    when_imported(_ASYNC_COMPILE, _patch_workers)
    when_imported(_CODE_CACHE, _patch_graph_caches)
    when_imported(_TRITON_UTILITIES, _patch_source_hash)
    when_imported(_HEURISTICS, _patch_kernels)
