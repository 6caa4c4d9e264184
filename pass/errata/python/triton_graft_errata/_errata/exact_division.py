from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _divide(
    semantic: Any, stock: Any, input: Any, other: Any, ieee_rounding: Any, **rest: Any
) -> Any:
    rough = stock(input=input, other=other, ieee_rounding=ieee_rounding, **rest)
    if not (ieee_rounding and rough.dtype.is_fp32() and _frontend.hit(ERRATUM.id)):
        return rough
    singles = (semantic.cast(semantic.to_tensor(each), tl.float32) for each in (input, other))
    left, right = semantic.broadcast_impl_value(*singles)
    return tl.tensor(semantic.builder.create_precise_divf(left.handle, right.handle), rough.type)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "fdiv", _divide)


ERRATUM = Erratum(
    id="exact-division",
    effect="wrong",
    fault="`tl.fdiv` and `tl.softmax` ignore `ieee_rounding=True`.",
    cure="A hook in the front end divides exactly.",
    reports=(),
    fixed_in=(3, 8),
    targets=None,
    patch=_patch,
)
