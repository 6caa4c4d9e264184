from typing import Any

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _has_no_maker(number: float, dtype: Any) -> bool:
    return number != 0 and dtype.is_fp8()


def _patch(patch: Patch) -> None:
    _frontend.keep_constants(patch, ERRATUM.id, _has_no_maker)


ERRATUM = Erratum(
    id="fp8-literal",
    effect="crash",
    fault="An fp8 constant fails unless it is zero.",
    cure="A hook in the front end converts a float32.",
    reports=(),
    fixed_in=(3, 7),
    targets=None,
    patch=_patch,
)
