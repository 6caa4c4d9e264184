"""The pretended GPU's storages, and the statistics of its memory."""

import ctypes
import gc
from collections.abc import Callable
from typing import Any

import torch

from triton_graft import Patch

from . import _card
from ._native import library

_FIELDS = "current", "peak", "allocated", "freed"
_OF_BLOCKS = "allocation", "active", "segment"
_OF_BYTES = "allocated_bytes", "active_bytes", "reserved_bytes", "requested_bytes"
_ALWAYS_ZERO = "inactive_split", "inactive_split_bytes"
_COUNTERS = (
    *("num_alloc_retries", "num_ooms", "num_oom_rejections", "num_sync_all_streams"),
    *("num_device_alloc", "num_device_free", "max_split_size"),
)

_collect_garbage = ctypes.CFUNCTYPE(None)(gc.collect)


def _statistics(device: int) -> dict[str, Any]:
    """Nothing is cached, so as much is reserved as is allocated, and all in one pool."""
    numbers = (ctypes.c_int64 * (2 * len(_FIELDS)))()
    library().graftReadMemoryStatistics(numbers)
    zeros = dict.fromkeys(_FIELDS, 0)

    def pools(values: Any) -> dict[str, dict[str, int]]:
        total = dict(zip(_FIELDS, values))
        return {"all": total, "large_pool": total, "small_pool": zeros}

    return {
        **dict.fromkeys(_OF_BLOCKS, pools(numbers)),
        **dict.fromkeys(_OF_BYTES, pools(numbers[len(_FIELDS) :])),
        **dict.fromkeys(_ALWAYS_ZERO, pools(zeros.values())),
        **dict.fromkeys(("oversize_allocations", "oversize_segments"), zeros),
        **dict.fromkeys(_COUNTERS, 0),
    }


def free_and_total(device: object = None) -> tuple[int, int]:
    used, total = _statistics(0)["allocated_bytes"]["all"]["current"], _card.total_memory()
    return max(total - used, 0), total


def _reset_peaks(device: int) -> None:
    library().graftResetMemoryPeaks()


def _reset_totals(device: int) -> None:
    library().graftResetMemoryTotals()


#: Functions of `torch._C`.
BINDINGS = {
    "_cuda_memoryStats": _statistics,
    "_cuda_resetPeakMemoryStats": _reset_peaks,
    "_cuda_resetAccumulatedMemoryStats": _reset_totals,
    "_cuda_getAllocatorBackend": lambda: "native",
    "_cuda_memorySnapshot": lambda *args: {"segments": [], "device_traces": [[]]},
    "_cuda_hostMemoryStats": dict,
    "_accelerator_isAllocatorInitialized": lambda: True,
    "_accelerator_getDeviceStats": _statistics,
    "_accelerator_resetPeakStats": _reset_peaks,
    "_accelerator_resetAccumulatedStats": _reset_totals,
    "_accelerator_getMemoryInfo": free_and_total,
}


def _make_storage(kind: Any, *args: Any, **kwargs: Any) -> Any:
    device = kwargs.get("device")
    if device is None or torch.device(device).type != "cuda":
        return torch._C.StorageBase.__new__(kind, *args, **kwargs)
    with torch._C._DisableTorchDispatch():
        if args and not isinstance(args[0], int):
            return torch.tensor(args[0], dtype=torch.uint8, device=device).untyped_storage()
        return torch.empty(args or 0, dtype=torch.uint8, device=device).untyped_storage()


def _resize_storage(resize: Callable[..., Any], storage: Any, size: int) -> Any:
    if storage.device.type != "cuda":
        return resize(storage, size)
    if not storage.resizable():
        raise RuntimeError("Trying to resize storage that is not resizable")
    resized = torch.UntypedStorage(size, device=storage.device)
    ctypes.memmove(resized.data_ptr(), storage.data_ptr(), min(size, storage.nbytes()))
    library().graftMoveMemory(*(ctypes.c_void_p(each._cdata) for each in (storage, resized)))
    return storage


def install(patch: Patch) -> None:
    library().graftLimitMemory(ctypes.c_size_t(_card.total_memory()), _collect_garbage)
    # PyTorch's bindings of these two go straight to CUDA's allocator.
    patch.attribute(torch.UntypedStorage, "__new__", staticmethod(_make_storage))
    patch.wrap(torch.UntypedStorage, "resize_", _resize_storage)
