"""Makes torch.compile's caches and worker processes follow the extensions."""

import functools
import sys
from typing import Any

from . import _state
from ._import_hooks import when_imported

_ASYNC_COMPILE = "torch._inductor.async_compile"
_CODE_CACHE = "torch._inductor.codecache"


def _compile_in_worker(path: list[str], state: _state.Snapshot, *args: Any) -> Any:
    from torch._inductor.runtime.compile_tasks import _worker_compile_triton

    sys.path += [folder for folder in path if folder not in sys.path]
    _state.restore(state)
    return _worker_compile_triton(*args)


def _send_state_with_jobs() -> None:
    module: Any = sys.modules.get(_ASYNC_COMPILE)
    if hasattr(module, "_worker_compile_triton"):
        job = functools.partial(_compile_in_worker, sys.path, _state.snapshot())
        module._worker_compile_triton = job


def _patch_workers() -> None:
    compiler = sys.modules[_ASYNC_COMPILE].AsyncCompile
    stock = compiler.use_process_pool

    def use_process_pool(self: Any = None) -> bool:
        # A worker could not import an extension that a script defines.
        if any(extension._unique for extension in _state.active):
            return False
        return bool(stock() if hasattr(stock, "__self__") else stock(self))

    compiler.use_process_pool = use_process_pool
    _send_state_with_jobs()


def _patch_graph_caches() -> None:
    # Both graph caches hash this object's fields. `cache_key_tag` belongs to the user.
    details = sys.modules[_CODE_CACHE].FxGraphHashDetails
    stock = details.__init__

    @functools.wraps(stock)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        stock(self, *args, **kwargs)
        if key := _state.cache_key():
            self.graft_key = key

    details.__init__ = init


def install() -> None:
    when_imported(_ASYNC_COMPILE, _patch_workers)
    when_imported(_CODE_CACHE, _patch_graph_caches)


def update(key_changed: bool) -> None:
    _send_state_with_jobs()
    if not key_changed or _CODE_CACHE not in sys.modules:
        return
    import torch._dynamo
    import torch.utils._triton

    # It goes into each generated kernel's source, by which Inductor finds loaded kernels.
    torch.utils._triton.triton_hash_with_backend.cache_clear()
    if not torch.compiler.is_compiling():
        torch._dynamo.reset()
