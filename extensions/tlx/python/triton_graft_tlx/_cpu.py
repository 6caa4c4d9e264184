"""Runs tlx kernels on the CPU back end."""

from triton_graft import Extension


def install(extension: Extension) -> None:
    """Adds the steps for the CPU."""
