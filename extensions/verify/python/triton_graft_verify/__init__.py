"""Holds each kernel's first launch against the CPU back end, and cures it if it is wrong."""

import triton_graft
from triton_graft import launches

from . import _first_launch
from ._extension import extension
from ._verdicts import MiscompileError, Verdict, verdicts

__all__ = ["MiscompileError", "Verdict", "extension", "verdicts"]


@extension.patcher
def _examine_first_launches(patch: triton_graft.Patch) -> None:
    launches.examine(patch, _first_launch.examine, _first_launch.list_graph)
