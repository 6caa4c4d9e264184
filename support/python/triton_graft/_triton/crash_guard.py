"""Makes a crash in Triton's native code an exception, for compilations that can be rescued.

A process for each compilation would be safer still, but adds half to a small kernel's time, and
would lose what the program's own hooks do.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from triton._C import libtriton

from .._model import job as jobs
from .._paths import CRASH_GUARD
from .permanent import patch

_AMD = "triton.backends.amd.compiler"
#: The functions that run LLVM, in each of libtriton's modules.
_GUARDED = {
    "llvm": ("to_module", "link_extern_libs", "optimize_module", "translate_to_asm"),
    "amd": ("assemble_amdgcn", "link_hsaco"),
}


@functools.cache
def _call_guarded() -> Callable[..., Any]:
    kind = ctypes.PYFUNCTYPE(*[ctypes.py_object] * 5)
    return kind(("graftCallGuarded", ctypes.PyDLL(str(CRASH_GUARD))))


def _guard(stock: Any, /, *args: Any, **keywords: Any) -> Any:
    job = jobs.running.get()
    # Python's own frames cannot be jumped over, so another tool's wrapper is called plainly.
    if not job or not job.rescuers or isinstance(stock, FunctionType):
        return stock(*args, **keywords)
    return _call_guarded()(stock, args, keywords, RuntimeError)


def _guard_library(stock: Any, *args: Any) -> Any:
    library = stock(*args)
    if "graft_is_guarded" not in vars(library):
        library.graft_is_guarded = True
        for name in "triton_amdgpu_compile", "triton_amdgpu_assemble":
            setattr(library, name, functools.partial(_guard, getattr(library, name)))
    return library


def _guard_amd() -> None:
    """From Triton 3.9, AMD's LLVM is a library of its own."""
    if hasattr(sys.modules[_AMD], "_load_amd_codegen"):
        patch().wrap(sys.modules[_AMD], "_load_amd_codegen", _guard_library)


def install(pass_manager: type) -> None:
    patch().wrap(pass_manager, "run", _guard)
    patch().when_imported(_AMD, _guard_amd)
    for module, names in _GUARDED.items():
        for name in names:
            if hasattr(getattr(libtriton, module, None), name):
                patch().wrap(getattr(libtriton, module), name, _guard)
