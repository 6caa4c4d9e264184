"""Makes ragged and dynamic shapes fast. Importing this switches it on."""

from pathlib import Path
from typing import Any

import triton_graft

__all__ = ["extension"]

extension = triton_graft.register(
    "align",
    __name__,
    plugin=Path(__file__).with_name("libalign.so"),
    # Both decide by the hints that this adds.
    before=["errata", "split"],
    launch_facts="divisibility",
    options={
        "peel": True,
        "coalesce": True,
        "sizes": True,
        "division": True,
        "reorder": False,
        "always": False,
        "check": False,
    },
)


def _applies(compilation: triton_graft.Compilation) -> bool:
    return bool(compilation.target.backend == "cuda" or extension.options["always"])


def _count_threads(compilation: triton_graft.Compilation) -> int:
    return int(compilation.options.num_warps * compilation.target.warp_size)


def _pass_options(compilation: triton_graft.Compilation) -> dict[str, Any]:
    return {
        **extension.options,
        # A barrier does not hold the other blocks of a cluster.
        "peel": extension.options["peel"] and getattr(compilation.options, "num_ctas", 1) == 1,
        "threads": _count_threads(compilation),
        "fixed_alignment": compilation.is_from_inductor,
        "fuses": getattr(compilation.options, "enable_fp_fusion", False),
    }


def _division_options(compilation: triton_graft.Compilation) -> dict[str, Any]:
    return {"always": extension.options["always"], "threads": _count_threads(compilation)}


extension.add_pass("align", at="ttir", options=_pass_options, when=_applies)
# Any earlier, other passes would lose sight of the divisions, and Triton would take the longer
# arithmetic for a reason to move indices through shared memory.
extension.add_pass(
    "align-division",
    at="ttgir",
    options=_division_options,
    when=lambda compilation: bool(compilation.data.get("divides")),
)
# The CPU back end has no such point.
extension.add_pass(
    "align-division",
    at="ttir",
    targets="cpu",
    options=_division_options,
    when=lambda compilation: _applies(compilation) and bool(extension.options["division"]),
)
