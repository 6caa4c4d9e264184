import struct
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _as_bfloat16(number: float) -> int:
    (bits,) = struct.unpack("I", struct.pack("f", number))
    return int(bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def _constant(semantic: Any, stock: Any, value: Any, dtype: Any, **shape: Any) -> Any:
    number = value.value if isinstance(value, tl.constexpr) else value
    is_short = dtype == tl.bfloat16 and isinstance(number, float) and abs(number) < 2**24
    is_spoilt = is_short and _as_bfloat16(number) != _as_bfloat16(round(number, 6))
    if not (is_spoilt and _frontend.hit(ERRATUM.id)):
        return stock(value=value, dtype=dtype, **shape)
    return _frontend.through_single(semantic, stock, number, dtype, shape)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, ("scalar_constant", "full"), _constant)


ERRATUM = Erratum(
    id="bf16-literal",
    effect="wrong",
    fault="A bfloat16 constant is first rounded to six decimal places, so 1e-7 becomes zero.",
    cure="A hook in the front end keeps its digits.",
    reports=(),
    targets=None,
    patch=_patch,
)
