"""Has torch.compile generate a GPU's Triton kernels, and run them on the CPU back end."""

import sys
from collections.abc import Callable
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget

from triton_graft import Patch

from . import _streams

_SETTINGS = {
    # It would load a cubin.
    "use_static_cuda_launcher": False,
    # Compiling for the CPU is quicker than starting workers.
    "compile_threads": 1,
    # It would time each large product twice, to no end.
    "shape_padding": False,
}


def _target(backend: str, *rest: Any) -> Any:
    """Inductor builds its own, which would compile for a real card."""
    active = triton.runtime.driver.active
    return active.get_current_target() if backend == "cuda" else GPUTarget(backend, *rest)


def _empty_strided(sizes: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
    return torch.ops.aten.empty_strided.default(sizes, strides, dtype=dtype, device="cuda")


def install(patch: Patch) -> None:
    def change(module: str, action: Callable[[Any], object]) -> None:
        patch.when_imported(module, lambda: action(sys.modules[module]))

    def configure(config: Any) -> None:
        for name, value in _SETTINGS.items():
            if hasattr(config, name):
                setattr(config, name, value)

    def update_interface(module: Any) -> None:
        """It has copied these from `torch.cuda` if the program imported it first."""
        interface = module.CudaInterface
        interface.Stream, interface.Event = _streams.Stream, _streams.Event
        interface.get_raw_stream = staticmethod(_streams.current_id)
        interface.exchange_device = staticmethod(torch.cuda._exchange_device)
        interface.maybe_exchange_device = staticmethod(torch.cuda._maybe_exchange_device)

    def skip_cuda_graphs(function: str) -> Callable[[Any], None]:
        """Inductor's own depend on the workings of CUDA's allocator, and only save time."""
        return lambda module: patch.wrap(module, function, lambda _, model, *args, **more: model)

    patch.attribute(torch._C._dynamo.guards, "_empty_strided_cuda", _empty_strided)
    change("torch._inductor.config", configure)
    change("torch._dynamo.device_interface", update_interface)
    change("torch._inductor.compile_fx", skip_cuda_graphs("cudagraphify"))
    change("torch._inductor.cudagraph_trees", skip_cuda_graphs("cudagraphify_impl"))
    change(
        "torch._inductor.runtime.triton_heuristics",
        lambda module: patch.attribute(module, "GPUTarget", _target),
    )
