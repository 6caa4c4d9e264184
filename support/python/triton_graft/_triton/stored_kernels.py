"""Finds a kernel in Triton's cache by its hash, whichever process compiled it and however."""

from pathlib import Path
from typing import Any

from triton.compiler import CompiledKernel
from triton.runtime.cache import get_cache_manager

from . import launchers


def reference_to(kernel: Any) -> dict[str, str]:
    """JSON by which `load` finds a compiled kernel, in any process that has the same cache."""
    return {"hash": kernel.hash, "list": f"{kernel.src.name[:150]}.json"}


def load(reference: dict[str, str], source: Any) -> Any:
    """The kernel, ready to launch, or None if it has left the cache. `source` is its `src`."""
    manager = get_cache_manager(reference["hash"])
    files = manager.get_group(reference["list"]) or {}
    try:
        if reference["list"] not in files or not all(
            Path(it).stat().st_size for it in files.values()
        ):
            return None
        kernel = CompiledKernel(source, files, reference["hash"])
    except (OSError, ValueError, LookupError):
        return None
    launchers.prepare(kernel)
    return kernel
