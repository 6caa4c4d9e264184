"""Keeps kernels written for an old Triton running on a new one. Importing switches it on."""

import triton_graft

from . import _shims
from ._report import CompatWarning

__all__ = ["CompatWarning", "extension"]

# Inductor writes the back end's hash into its source, so the shims join each kernel's key instead.
extension = triton_graft.register("compat", __name__, in_cache_key=False)
extension.patcher(_shims.install)
