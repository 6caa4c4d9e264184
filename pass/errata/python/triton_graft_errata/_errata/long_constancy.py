from typing import Any

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _hint(semantic: Any, stock: Any, x: Any, values: list[int]) -> Any:
    capped = [min(run, size.value) for run, size in zip(values, x.shape)]
    is_too_long = len(values) == len(x.shape) and capped != list(values)
    return stock(x=x, values=capped if is_too_long and _frontend.hit(ERRATUM.id) else values)


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "max_constancy", _hint)


ERRATUM = Erratum(
    id="long-constancy",
    effect="crash",
    fault="A `tl.max_constancy` that is longer than its block corrupts the compiler's memory.",
    cure="A hook in the front end shortens it.",
    reports=(),
    patch=_patch,
)
