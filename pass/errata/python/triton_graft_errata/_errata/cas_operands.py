from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _compare_and_swap(semantic: Any, stock: Any, ptr: Any, cmp: Any, val: Any, **rest: Any) -> Any:
    def fit(value: tl.tensor) -> tl.tensor:
        element = ptr.dtype.element_ty
        is_resized = element.is_int() and value.dtype.is_int()
        is_resized = is_resized and element.int_bitwidth != value.dtype.int_bitwidth
        is_spread = ptr.type.is_block() and list(ptr.shape) != list(value.shape)
        if (is_resized or is_spread) and _frontend.hit(ERRATUM.id):
            value = semantic.cast(value, element) if is_resized else value
            return semantic.broadcast_impl_value(ptr, value)[1]
        return value

    if ptr.dtype.is_ptr():
        cmp, val = fit(cmp), fit(val)
    return stock(ptr=ptr, cmp=cmp, val=val, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "atomic_cas", _compare_and_swap)


ERRATUM = Erratum(
    id="cas-operands",
    effect="crash",
    fault="`tl.atomic_cas` fails unless its values have just the shape and the type of what it "
    "points to.",
    cure="A hook in the front end converts them.",
    reports=(),
    targets=None,
    patch=_patch,
)
