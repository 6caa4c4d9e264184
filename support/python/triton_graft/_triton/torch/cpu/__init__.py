"""Fits Inductor to a back end for the CPU. A GPU's graphs are untouched."""

import functools
import importlib

from ...._patch import Patch
from . import back_end
from .back_end import InductorTarget

#: The parts that change how graphs are compiled. A compile worker needs only `kernels`.
_GRAPH_PARTS = (
    "keys",
    "repairs",
    "cpp_wrapper",
    "operators",
    "matmuls",
    "attention",
    "loops",
    "blocks",
)


def _install(patch: Patch, *parts: str) -> None:
    for part in parts:
        importlib.import_module(f".{part}", __name__).install(patch)


def install(patch: Patch, target: InductorTarget) -> None:
    back_end.target = target
    install = functools.partial(_install, patch)
    patch.when_imported("torch._inductor.runtime.triton_heuristics", lambda: install("kernels"))
    patch.when_imported("torch._inductor.compile_fx", lambda: install(*_GRAPH_PARTS))
