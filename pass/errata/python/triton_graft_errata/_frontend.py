"""Records faults that happen before there is any IR."""

from collections.abc import Callable
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_operation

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


def keep_constants(patch: Patch, erratum: str, is_spoilt: Callable[[float, Any], bool]) -> None:
    """Makes a float constant from a float32 if Triton would spoil it in its own type."""

    def constant(semantic: Any, stock: Any, value: Any, dtype: Any, **shape: Any) -> Any:
        number = value.value if isinstance(value, tl.constexpr) else value
        if not (
            isinstance(number, float | int) and is_spoilt(float(number), dtype) and hit(erratum)
        ):
            return stock(value=value, dtype=dtype, **shape)
        scalar = semantic.cast(tl.tensor(semantic.builder.get_fp32(number), tl.float32), dtype)
        return stock(value=scalar, dtype=dtype, **shape) if shape else scalar

    is_float = "dtype", lambda dtype: dtype and dtype.is_floating()
    wrap_operation(patch, ("scalar_constant", "full"), constant, is_float)
