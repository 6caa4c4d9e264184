"""Describes Triton's launch path, for an extension that repeats launches in native code.

Such an extension lets Triton make the first launch of each kind, asks here what it did and what
that relied on, and repeats it while those guards hold.
"""

from ._model.facts import reach
from ._triton.install import install
from ._triton.shortcuts.cuda import CudaLaunch
from ._triton.shortcuts.functions import Shortcut, holder_of, parameters_of, shortcut
from ._triton.shortcuts.guards import ABSENT, Guard, Test
from ._triton.shortcuts.methods import Layer, stock_runs, take_over, traced_call
from ._triton.shortcuts.setting import Setting, setting
from ._triton.shortcuts.values import Kind, kind_of, size_class
from ._triton.torch.native import TensorAccess, tensor_access
from ._triton.wrappers import passes_through

__all__ = [
    "ABSENT",
    "CudaLaunch",
    "Guard",
    "Kind",
    "Layer",
    "Setting",
    "Shortcut",
    "TensorAccess",
    "Test",
    "holder_of",
    "kind_of",
    "parameters_of",
    "passes_through",
    "reach",
    "setting",
    "shortcut",
    "size_class",
    "stock_runs",
    "take_over",
    "traced_call",
    "tensor_access",
]

install()
