"""The shims for what `releases/diff.py` finds between the supported releases."""

from typing import Any

from triton_graft.language import carry_lost_variables

from ... import _report
from ..._recent_catalog import LOST_VARIABLE
from . import decorators, misfits, names, operands, parameters, results, signatures


def _carry() -> bool:
    _report.warn("A loop that sets a variable to the one that it started as", LOST_VARIABLE)
    return True


def install(patch: Any) -> None:
    carry_lost_variables(patch, _carry)
    for unit in (decorators, misfits, names, operands, parameters, results, signatures):
        unit.install(patch)
