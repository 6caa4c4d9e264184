"""Keeps kernels written for an old Triton running on a new one. Importing switches it on."""

import os

import triton_graft

from . import _shims
from ._report import CompatWarning

__all__ = ["CompatWarning", "extension"]

extension = triton_graft.register(
    "compat", __name__, options={"written_for": os.environ.get("GRAFT_COMPAT_WRITTEN_FOR") or None}
)


@extension.patcher
def _install(patch: triton_graft.Patch) -> None:
    _shims.install(patch, extension.options["written_for"])
