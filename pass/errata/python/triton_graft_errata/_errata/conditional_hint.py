"""Triton puts a hint on the op that gives its value. So the hook also puts it on an unused copy,
which shows the detector where the kernel gave it.
"""

from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_operation

from .._erratum import Erratum


def _hint(semantic: Any, stock: Any, x: Any, **rest: Any) -> Any:
    result = stock(x=x, **rest)
    is_plain = isinstance(x, tl.tensor) and not hasattr(x.type, "layout")
    if is_plain and current_builder() and not (x.dtype.is_ptr() and x.dtype.element_ty.is_block()):
        copy = semantic.builder.create_bitcast(x.handle, x.handle.get_type())
        stock(x=tl.tensor(copy, x.type), **rest)
    return result


def _patch(patch: Patch) -> None:
    for name in "multiple_of", "max_contiguous", "max_constancy":
        wrap_operation(patch, name, _hint)


ERRATUM = Erratum(
    id="conditional-hint",
    effect="wrong",
    fault="A hint such as `tl.multiple_of` in a branch or a loop is taken to hold outside it too, "
    "and one on a half of `tl.split` for both.",
    cure="Put it on a copy.",
    reports=(),
    targets=None,
    at="source",
    patch=_patch,
)
