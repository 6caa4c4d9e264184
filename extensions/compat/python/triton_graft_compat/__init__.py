"""Keeps kernels written for an old Triton running on a new one. Importing switches it on."""

import triton_graft

from . import _shims
from ._report import CompatWarning

__all__ = ["CompatWarning", "extension"]

extension = triton_graft.register("compat", __name__)
extension.patcher(_shims.install)
