"""Stands in for what old libraries expect besides a GPU: CUDA extensions, and an old PyTorch.

Nothing here concerns Triton's release, and both runs get all of it.
"""

import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType

import torch

from triton_graft import Patch


def install(patch: Patch, extensions: Iterable[str]) -> None:
    for name in extensions:  # Empty, so that a test which needs one fails.
        module = ModuleType(name)
        module.__spec__ = ModuleSpec(name, None)
        patch.item(sys.modules, name, module)
    if not hasattr(torch.jit, "script"):
        patch.attribute(torch.jit, "script", lambda function: function)
