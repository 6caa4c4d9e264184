from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _divide(semantic: Any, stock: Any, input: Any, other: Any, **rest: Any) -> Any:
    kinds = [getattr(each, "dtype", None) for each in (input, other)]
    are_floats = all(each and each.is_floating() for each in kinds)
    if are_floats and kinds[0] != kinds[1] and _frontend.hit(ERRATUM.id):
        kind = tl.float64 if tl.float64 in kinds else tl.float32
        input, other = (semantic.cast(each, kind) for each in (input, other))
    return stock(input=input, other=other, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "fdiv", _divide)


ERRATUM = Erratum(
    id="mixed-division",
    effect="crash",
    fault="`tl.fdiv` fails on floats of two types, such as a number and a float64.",
    cure="A hook in the front end promotes them as `/` does.",
    reports=(),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
