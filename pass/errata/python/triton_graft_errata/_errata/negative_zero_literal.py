import math
from typing import Any

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum


def _is_negative_zero(number: float, dtype: Any) -> bool:
    return number == 0 and math.copysign(1, number) < 0


def _patch(patch: Patch) -> None:
    _frontend.keep_constants(patch, ERRATUM.id, _is_negative_zero)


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
