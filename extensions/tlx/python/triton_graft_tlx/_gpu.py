"""Compiles tlx kernels for Hopper GPUs."""

import re
from typing import Any

import triton

from triton_graft import Compilation, Extension, GraftError

from ._extension import cluster_of, cluster_size, pass_options, uses_tlx


def _lowering_options(compilation: Compilation) -> dict[str, Any]:
    misreads_slices = triton.__version__.startswith(("3.4.", "3.5."))
    return pass_options(compilation) | {"by_strips": misreads_slices}


def _give_tasks_their_warps(compilation: Compilation) -> None:
    for name, warps in compilation.data.pop("warps", {}).items():
        compilation.set_function_options([name], num_warps=warps)


def _declare_cluster(ptx: str, compilation: Compilation) -> str:
    """The driver then launches the kernel in clusters, whoever calls it."""
    if cluster_size(compilation.options) == 1:
        return ptx
    if compilation.target.arch < 90 or compilation.options.num_ctas != 1:
        raise GraftError("ctas_per_cga needs a GPU with clusters, and cannot go with num_ctas")
    shape = ", ".join(map(str, cluster_of(compilation.options)))
    return re.sub(
        r"^\.reqntid .*$", rf"\g<0>\n.explicitcluster\n.reqnctapercluster {shape}", ptx, flags=re.M
    )


def install(extension: Extension) -> None:
    """Adds the steps for a GPU."""
    where: dict[str, Any] = {"targets": ["cuda"], "when": uses_tlx}
    extension.add_pass("tlx-lower-for-gpu", at="source", options=_lowering_options, **where)
    extension.add_pass("tlx-finish-for-gpu", at="ttgir", **where)
    extension.hook("source")(_give_tasks_their_warps)
    extension.edit("ptx")(_declare_cluster)
