from typing import Any

import triton.language as tl

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _to_ir(stock: Any, kind: Any, builder: Any) -> Any:
    if kind.element_ty.is_ptr() and _frontend.hit(ERRATUM.id):
        raise ValueError("a pointer cannot point to a pointer; load an int64, and cast that")
    return stock(kind, builder)


def _patch(patch: Patch) -> None:
    patch.wrap(tl.pointer_type, "to_ir", _to_ir)


ERRATUM = Erratum(
    id="nested-pointer",
    effect="crash",
    fault="A pointer to a pointer aborts.",
    cure="A hook in the front end makes that an error.",
    reports=(),
    since=(3, 9),
    targets=None,
    patch=_patch,
)
