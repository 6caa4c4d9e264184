"""Gives a kernel 64-bit addresses when a tensor is large. Importing this switches it on."""

from pathlib import Path

import triton_graft

__all__ = ["extension"]

#: In the IR, these make pointers of whose extent no launch can tell.
_UNKNOWN_POINTERS = "tt.int_to_ptr", "!tt.ptr<!tt.ptr<"


def _may_reach_far(compilation: triton_graft.Compilation) -> bool:
    # Inductor chooses the width of its own kernels' indices.
    if compilation.is_from_inductor:
        return False
    text = compilation.ir
    if compilation.source is None or any(each in text for each in _UNKNOWN_POINTERS):
        return True
    pointers = (each.name for each in compilation.parameters if each.type.startswith("*"))
    return any(map(compilation.may_be_large, pointers))


extension = triton_graft.register(
    "widen",
    __name__,
    plugin=Path(__file__).with_name("libwiden.so"),
    # Cures should see a kernel as it was written, and other dialects' ops should be gone.
    after=["errata", "tile", "tlx"],
    launch_facts="large",
)
# Any later, Triton would have folded `i * 65536 * 65536` to zero.
extension.add_pass(
    "widen",
    at="source",
    when=_may_reach_far,
    options=lambda compilation: {"cuda_grid": compilation.target.backend == "cuda"},
)
# This comes after every pass at "ttir", which would not see through it.
extension.add_pass(
    "widen-comparisons",
    before="ttir.convert_to_ttgpuir",
    targets=["cuda", "hip"],
    when=lambda compilation: bool(compilation.data.get("widened")),
)
