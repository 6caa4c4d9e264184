from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _check(semantic: Any, stock: Any, cond: Any, **rest: Any) -> Any:
    if not cond.dtype.is_bool() and _frontend.hit(ERRATUM.id):
        cond = semantic.cast(cond, tl.int1)
    return stock(cond=cond, **rest)


def _patch(patch: Patch) -> None:
    for name in "device_assert", "assume":
        wrap_operation(patch, name, _check)


ERRATUM = Erratum(
    id="integer-assertion",
    effect="crash",
    fault="`assert`, `tl.device_assert` and `tl.assume` fail if their condition is a number.",
    cure="A hook in the front end compares it with zero.",
    reports=(),
    targets=None,
    patch=_patch,
)
