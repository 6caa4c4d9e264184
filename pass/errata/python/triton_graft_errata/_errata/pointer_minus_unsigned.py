from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _subtract(semantic: Any, stock: Any, input: Any, other: Any, **rest: Any) -> Any:
    left, right = (getattr(each, "dtype", tl.int32) for each in (input, other))
    # Triton negates it in its own type.
    is_narrow = right.is_int() and (right.int_bitwidth < 32 or right == tl.uint32)
    if left.is_ptr() and is_narrow and _frontend.hit(ERRATUM.id):
        other = semantic.cast(other, tl.int64 if right == tl.uint32 else tl.int32)
    return stock(input=input, other=other, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "sub", _subtract)


ERRATUM = Erratum(
    id="pointer-minus-unsigned",
    effect="wrong",
    fault="Subtracting an unsigned or a narrow integer from a pointer can move it forward.",
    cure="A hook in the front end widens the integer.",
    reports=(),
    targets=None,
    patch=_patch,
)
