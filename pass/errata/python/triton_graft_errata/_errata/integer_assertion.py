from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import wrap_operation

from .. import _frontend
from .._erratum import Erratum


def _check(semantic: Any, stock: Any, cond: Any, **rest: Any) -> Any:
    if cond.dtype.is_int() and not cond.dtype.is_bool() and _frontend.hit(ERRATUM.id):
        cond = semantic.cast(cond, tl.int1)
    return stock(cond=cond, **rest)


def _check_if_debugging(semantic: Any, stock: Any, **arguments: Any) -> Any:
    return (
        _check(semantic, stock, **arguments)
        if semantic.builder.options.debug
        else stock(**arguments)
    )


def _patch(patch: Patch) -> None:
    wrap_operation(patch, "assume", _check)
    wrap_operation(patch, "device_assert", _check_if_debugging)


ERRATUM = Erratum(
    id="integer-assertion",
    effect="crash",
    fault="`assert`, `tl.device_assert` and `tl.assume` fail if their condition is an integer.",
    cure="A hook in the front end compares it with zero.",
    reports=(),
    targets=None,
    patch=_patch,
)
