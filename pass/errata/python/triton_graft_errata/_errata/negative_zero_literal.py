import math
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _constant(semantic: Any, stock: Any, value: Any, dtype: Any, **shape: Any) -> Any:
    number = value.value if isinstance(value, tl.constexpr) else value
    is_negative_zero = isinstance(number, float) and number == 0 and math.copysign(1, number) < 0
    if not (is_negative_zero and dtype and dtype.is_floating() and _frontend.hit(ERRATUM.id)):
        return stock(value=value, dtype=dtype, **shape)
    return _frontend.through_single(semantic, stock, -0.0, dtype, shape)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, ("scalar_constant", "full"), _constant)


ERRATUM = Erratum(
    id="negative-zero-literal",
    effect="wrong",
    fault="The literal -0.0 becomes +0.0.",
    cure="A hook in the front end keeps it.",
    reports=("https://github.com/pytorch/pytorch/pull/176035",),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
