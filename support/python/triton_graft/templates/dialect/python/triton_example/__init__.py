"""An op that puts two blocks in order, for use in kernels."""

from pathlib import Path

import triton.language as tl

import triton_graft
from triton_graft.language import Builder, builtin

plugin = Path(__file__).with_name("libexample.so")
extension = triton_graft.register("example", __name__, plugin=plugin)
extension.add_pass("example-lower", at="source")


@builtin
def order(
    builder: Builder, a: tl.tensor, b: tl.tensor, descending: bool = False
) -> tuple[tl.tensor, ...]:
    """The smaller and the larger of each pair of elements, or the other way round."""
    attributes = {"descending": descending}
    return tuple(builder.op(extension, "example.order", [a, b], [a.type, a.type], attributes))
