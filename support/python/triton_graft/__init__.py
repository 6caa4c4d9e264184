"""Extend stock Triton from a wheel. Importing this package changes nothing by itself."""

from ._errors import CompileError, GraftError, GraftWarning
from ._extension import Extension, register
from ._model.compilation import Compilation, kernel_data
from ._model.hidden import HiddenArgument
from ._model.registry import disabled, enable
from ._native import load_native
from ._patch import Patch
from ._pipeline.host import run_tool
from ._triton.failure import Failure
from ._triton.modules import generic_text
from ._triton.run_passes import run_passes

__version__ = "0.1.0"

__all__ = [
    "Compilation",
    "CompileError",
    "Extension",
    "Failure",
    "GraftError",
    "GraftWarning",
    "HiddenArgument",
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
