"""Puts the pretended GPU under `torch.cuda`.

Most of that module is Python over a few bindings of CUDA's runtime, so those are what is replaced.
"""

import ctypes
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from triton_graft import GraftError, Patch

from . import _card, _graphs, _memory, _streams
from ._native import library

#: What a PyTorch that was built without CUDA reports.
_CUDA_VERSION = "12.8"

#: Bindings that tend to a GPU's queues, caches and libraries, of which there are none.
_NEEDLESS = (
    *("_cuda_init", "_cuda_synchronize", "_cuda_sleep", "_cuda_ipc_collect"),
    *("_cuda_emptyCache", "_accelerator_emptyCache", "_accelerator_emptyHostCache"),
    *("_host_emptyCache", "_cuda_clearCublasWorkspaces", "_cuda_setMemoryFraction"),
    *("_cuda_resetPeakHostMemoryStats", "_cuda_resetAccumulatedHostMemoryStats"),
    *("_cuda_record_memory_history", "_cuda_record_memory_history_legacy"),
    "_cuda_set_sync_debug_mode",
)
_CLASSES = {
    _streams: ("streams", "Stream", "ExternalStream", "Event"),
    _graphs: ("graphs", "CUDAGraph", "graph", "graph_pool_handle", "is_current_stream_capturing"),
}


def _do_nothing(*args: Any, **kwargs: Any) -> None:
    pass


def _exchange_device(index: int) -> int:
    """Returns the previous one. A negative index changes nothing."""
    if index < 0:
        return -1
    torch._C._accelerator_setDeviceIndex(index)
    return 0


def _bindings() -> dict[str, Any]:
    return {
        # Dynamo tells functions apart by their identity.
        **{name: (lambda *args, **kwargs: None) for name in _NEEDLESS},
        **_streams.BINDINGS,
        **_memory.BINDINGS,
        "_has_cuda": True,
        "_cuda_getDeviceCount": lambda: 1,
        "_cuda_getDevice": lambda: 0,
        "_cuda_setDevice": torch._C._accelerator_setDeviceIndex,
        "_cuda_exchangeDevice": _exchange_device,
        "_cuda_maybeExchangeDevice": lambda index: _exchange_device(index),
        "_cuda_hasPrimaryContext": lambda device: True,
        "_cuda_canDeviceAccessPeer": lambda device, peer: False,
        "_cuda_getArchFlags": lambda: f"sm_{_card.capability()}",
        "_cuda_getCurrentBlasHandle": lambda: 0,
        "_cuda_get_sync_debug_mode": lambda: 0,
        "_cuda_isCurrentStreamCapturing": _graphs.is_current_stream_capturing,
        # Attention is computed from its formula, and convolutions by the host's kernels.
        "_has_cudnn": False,
        "_can_use_flash_attention": lambda *args: False,
        "_can_use_mem_efficient_attention": lambda *args: False,
        "_can_use_cudnn_attention": lambda *args: False,
    }


def _runtime() -> SimpleNamespace:
    """What `torch.cuda.cudart()` gives."""
    return SimpleNamespace(
        cudaError=SimpleNamespace(success=0),
        cudaMemGetInfo=_memory.free_and_total,
        cudaProfilerStart=lambda: 0,
        cudaProfilerStop=lambda: 0,
    )


def _members() -> dict[str, Any]:
    """Those of `torch.cuda` that it has copied from the bindings, or sets when CUDA starts."""
    return {
        "_initialized": True,
        "_cached_device_count": 1,
        "_cudart": _runtime(),
        "_device_count_nvml": lambda: 1,
        "_exchange_device": _exchange_device,
        "_maybe_exchange_device": torch._C._cuda_maybeExchangeDevice,
        "_CudaDeviceProperties": _card.Properties,
        "_get_device_properties": _card.properties,
        "_is_in_bad_fork": lambda: False,
        "default_generators": (_default_generator(),),
    }


def _default_generator() -> torch.Generator:
    generator = torch.Generator("cuda")
    generator.seed()
    library().graftSetDefaultGenerator(ctypes.c_void_p(generator._cdata))
    return generator


def _use_gloo(start: Callable[..., Any], backend: Any = None, *args: Any, **kwargs: Any) -> Any:
    """NCCL would ask the real driver. Gloo's collectives work on the tensors' host memory."""
    kwargs.pop("device_id", None)
    return start(
        "gloo" if backend is None or "nccl" in backend.lower() else backend, *args, **kwargs
    )


def _replace_collectives(patch: Patch) -> None:
    def new_group(
        make: Any, ranks: Any = None, timeout: Any = None, *args: Any, **more: Any
    ) -> Any:
        return _use_gloo(lambda *rest, **named: make(ranks, timeout, *rest, **named), *args, **more)

    for module in (torch.distributed, torch.distributed.distributed_c10d):
        patch.wrap(module, "init_process_group", _use_gloo)
        patch.wrap(module, "new_group", new_group)


def _do_without_nvidias_libraries(patch: Patch) -> None:
    torch._C._set_cudnn_enabled(False)
    patch.attribute(torch.backends.cudnn.m, "_init", lambda: False)
    # TorchScript would compile its fused kernels with NVRTC.
    getattr(torch._C, "_jit_override_can_fuse_on_gpu", _do_nothing)(False)


def _complete_cpu_build(patch: Patch) -> None:
    patch.attribute(torch.version, "cuda", _CUDA_VERSION)
    marks = "rangePushA", "rangePop", "rangeStartA", "rangeEnd", "markA"
    patch.attribute(torch.cuda.nvtx, "_nvtx", SimpleNamespace(**dict.fromkeys(marks, _do_nothing)))
    # Inductor imports these for its CUDA graphs, which stay off.
    patch.attribute(torch._C, "_cuda_CUDAAllocator_AllocatorState", object)
    patch.attribute(torch._C, "_set_cached_tensors_enabled", _do_nothing)


def install(patch: Patch) -> None:
    if torch.cuda.is_initialized():
        raise GraftError("cannot pretend to have a GPU, since PyTorch has begun to use a real one")
    library().graftInstallDevice()
    for name, value in _bindings().items():
        patch.attribute(torch._C, name, value)
    for name, value in _members().items():
        patch.attribute(torch.cuda, name, value)
    for ours, (submodule, *names) in _CLASSES.items():
        for name in names:
            for module in (torch.cuda, sys.modules[f"torch.cuda.{submodule}"]):
                patch.attribute(module, name, getattr(ours, name))
    if torch.version.cuda is None:
        _complete_cpu_build(patch)
    _memory.install(patch)
    _do_without_nvidias_libraries(patch)
    if torch.distributed.is_available():
        patch.when_imported(
            "torch.distributed.distributed_c10d", lambda: _replace_collectives(patch)
        )
    # A seed that the program has set already was put off until CUDA would start.
    for call in filter(None, torch.cuda._lazy_seed_tracker.get_calls()):
        call[0]()
    # Ctrl-C and time-outs reach a kernel only on the main thread, so `backward` must stay there.
    torch._C._set_multithreading_enabled(False)
