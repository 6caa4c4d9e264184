import struct
from typing import Any

import triton.language as tl

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _as_bfloat16(number: float) -> int:
    (bits,) = struct.unpack("I", struct.pack("f", number))
    return int(bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def _is_spoilt(number: float, dtype: Any) -> bool:
    is_short = dtype == tl.bfloat16 and abs(number) < 2**24
    return is_short and _as_bfloat16(number) != _as_bfloat16(round(number, 6))


def _patch(patch: Patch) -> None:
    _frontend.keep_constants(patch, ERRATUM.id, _is_spoilt)


ERRATUM = Erratum(
    id="bf16-literal",
    effect="wrong",
    fault="A bfloat16 constant is first rounded to six decimal places, so 1e-7 becomes zero.",
    cure="A hook in the front end keeps its digits.",
    reports=(),
    targets=None,
    patch=_patch,
)
