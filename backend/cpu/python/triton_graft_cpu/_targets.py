"""Compiles for a GPU a kernel that runs on the CPU."""

from typing import Any

import triton
from triton.backends.compiler import GPUTarget

_DEFAULT = GPUTarget("cuda", 90, 32)
_SHARED_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")


def for_threads() -> tuple[GPUTarget, ...]:
    """The GPUs whose layouts checked mode goes by."""
    return (_DEFAULT,)


def compile_source(source: Any, metadata: Any, target: GPUTarget) -> Any:
    """`source` and `metadata` are those of the kernel for the CPU."""
    options = {name: getattr(metadata, name, None) for name in _SHARED_OPTIONS}
    options["debug"] = metadata.debug and not metadata.cpu_forced_debug
    given = {name: value for name, value in options.items() if value is not None}
    return triton.compile(source, target=target, options=given)
