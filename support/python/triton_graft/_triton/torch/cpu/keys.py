"""Puts what our changes to Inductor depend on into its graphs' keys and its kernels' sources."""

import platform
from typing import Any

from torch._inductor import config
from torch._inductor.codecache import FxGraphHashDetails
from torch._inductor.codegen.triton import TritonKernel
from torch._inductor.virtualized import V

from ...._patch import Patch
from . import back_end
from .blocks import blocks_of_kernel
from .graph import wanted_programs


def _extend_graph_key(stock: Any, details: Any, *args: Any, **kwargs: Any) -> None:
    """A graph's code has our choices in it, and under `cpp_wrapper` the kernels themselves."""
    stock(details, *args, **kwargs)
    if config.cpu_backend == "triton" or config.cpp_wrapper:
        details.graft_cpu = back_end.target.fingerprint(), wanted_programs()


def _describe_kernel(stock: Any, kind: Any) -> dict[str, Any]:
    """A worker compiles a kernel from its source, and has none of this process's settings."""
    meta: dict[str, Any] = stock(kind)
    if blocks := blocks_of_kernel():
        meta["graft_blocks"] = blocks
    device = getattr(V.graph, "current_device", None)
    if device is not None and device.type == "cpu":
        processor = getattr(config.cpp, "march", None)
        # Elsewhere, the C++ compiler's names of architectures are not LLVM's of processors.
        is_x86 = platform.machine() == "x86_64"
        if V.graph.aot_mode and is_x86 and processor not in (None, "", "native"):
            meta["graft_processor"] = processor
    return meta


def install(patch: Patch) -> None:
    patch.wrap(FxGraphHashDetails, "__init__", _extend_graph_key)
    patch.wrap(TritonKernel, "inductor_meta_common", _describe_kernel)
