from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _store(semantic: Any, stock: Any, ptr: Any, val: Any, **rest: Any) -> Any:
    holds_bools = ptr.dtype.is_ptr() and ptr.dtype.element_ty == tl.int1
    if holds_bools and not val.dtype.is_bool() and _frontend.hit(ERRATUM.id):
        val = semantic.cast(val, tl.int1)
    return stock(ptr=ptr, val=val, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "store", _store)


ERRATUM = Erratum(
    id="bool-store",
    effect="wrong",
    fault="A number that is stored as a bool is cut to a byte, so 256 and 0.5 become false.",
    cure="A hook in the front end compares it with zero.",
    reports=(),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
