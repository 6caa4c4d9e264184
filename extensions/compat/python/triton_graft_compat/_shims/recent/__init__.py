"""The shims for what `releases/diff.py` finds between the supported releases."""

from typing import Any

from . import decorators, names, operands, parameters, results, signatures


def install(patch: Any) -> None:
    for unit in (decorators, names, operands, parameters, results, signatures):
        unit.install(patch)
