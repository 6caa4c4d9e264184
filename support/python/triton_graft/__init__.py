"""Extend stock Triton from a wheel. Importing this package changes nothing by itself."""

from ._bridge import generic_text, run_passes
from ._compilation import Compilation, kernel_data
from ._errors import CompileError, GraftError, GraftWarning
from ._extension import Extension, register
from ._host import run_tool
from ._native import load_native
from ._patch import Patch
from ._state import disabled, enable

__version__ = "0.1.0"

__all__ = [
    "Compilation",
    "CompileError",
    "Extension",
    "GraftError",
    "GraftWarning",
    "Patch",
    "disabled",
    "enable",
    "generic_text",
    "kernel_data",
    "load_native",
    "register",
    "run_passes",
    "run_tool",
]
