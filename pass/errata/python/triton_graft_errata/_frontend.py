"""Records faults that happen before there is any IR."""

from typing import Any

import triton.language as tl

from triton_graft.language import current_builder

#: Where the findings wait in the extension's data, in the form that the pass publishes.
FOUND = "found_in_front_end"

#: Set as the extension is registered, which needs the catalogue that imports this module.
extension: Any = None


def hit(erratum: str) -> bool:
    """Records that the line being compiled is affected. Returns whether to cure it."""
    # If it is off, a switch has disturbed this compilation, which will start again.
    if (builder := current_builder()) and extension.enabled:
        found = builder.data(extension).setdefault(FOUND, {})
        found.setdefault(erratum, []).append({"where": builder.lines})
    return not extension.options["log"]


def through_single(semantic: Any, stock: Any, number: float, dtype: Any, shape: Any) -> Any:
    """What `scalar_constant` or `full` should give, made from a float32."""
    scalar = semantic.cast(tl.tensor(semantic.builder.get_fp32(number), tl.float32), dtype)
    return stock(value=scalar, dtype=dtype, **shape) if shape else scalar
