"""An importable extension with a launch option and a builtin, for torch.compile."""

import math

import triton_graft
from triton_graft.language import builtin

extension = triton_graft.register("scaling", __name__)
extension.add_launch_option("factors", lambda value: tuple(map(int, value)))


@builtin
def factor(builder):
    return math.prod(getattr(builder.options, "factors", ()))
