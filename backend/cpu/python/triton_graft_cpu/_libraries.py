"""Finds the functions that a kernel's `cpu.call` ops name."""

import ctypes
import functools
import importlib.util
from pathlib import Path

import triton_graft


def _locate(library: str) -> Path:
    """A relative path starts with a package, so that a cached kernel holds no installation's."""
    if Path(library).is_absolute():
        return Path(library)
    package, _, file = library.partition("/")
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    for folder in (spec and spec.submodule_search_locations) or ():
        if Path(folder, file).is_file():
            return Path(folder, file)
    raise OSError(f"no installed package '{package}' has the file '{file}'")


@functools.cache
def _load(library: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_locate(library)))


def address_of(kernel: str, library: str, function: str) -> int:
    try:
        return ctypes.cast(_load(library)[function], ctypes.c_void_p).value or 0
    except (OSError, AttributeError) as error:
        raise triton_graft.GraftError(
            f"cannot load the kernel {kernel}, which calls {function} of {library}: {error}"
        ) from None
