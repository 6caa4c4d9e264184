from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import current_builder, wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _dot(semantic: Any, stock: Any, lhs: Any, out_dtype: Any, **rest: Any) -> Any:
    is_known = out_dtype is None or out_dtype in (tl.float32, tl.float16, tl.bfloat16)
    is_narrow = lhs.dtype.is_fp16() or lhs.dtype.is_fp8()
    would_abort = is_narrow and not is_known and rest["acc"] is None and current_builder()
    if would_abort and _frontend.hit(ERRATUM.id):
        raise ValueError(f"a dot of {lhs.dtype} cannot have out_dtype={out_dtype}; cast its result")
    return stock(lhs=lhs, out_dtype=out_dtype, **rest)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "dot", _dot)


ERRATUM = Erratum(
    id="dot-result-type",
    effect="crash",
    fault="A dot of float16 or fp8 can abort if its `out_dtype` is float64 or an integer.",
    cure="A hook in the front end makes that an error.",
    reports=(),
    targets=None,
    patch=_patch,
)
