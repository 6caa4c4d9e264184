"""Runs tlx kernels on the CPU back end, which this package never imports."""

from triton_graft import Compilation, Extension

from ._extension import cluster_size, pass_options, uses_tlx


def _needs_runtime(compilation: Compilation) -> bool:
    """A GPU refuses a grid of broken clusters, whatever the kernel holds."""
    return uses_tlx(compilation) or cluster_size(compilation.options) > 1


def install(extension: Extension) -> None:
    """Adds the steps for the CPU."""
    extension.add_pass(
        "tlx-lower-for-cpu", at="source", options=pass_options, targets=["cpu"], when=_needs_runtime
    )
