"""Writes random kernels. The model decides which of them are legal."""

import ast
import contextlib
import itertools
from collections.abc import Collection

from .. import model
from ..case import Case
from . import matmuls, statements
from .draft import Abandoned, Draft

__all__ = ["generate"]

_MAX_LINES = 45


def _write(seed: str, abilities: Collection[str], is_matmul: bool) -> Case:
    draft = Draft(seed, abilities)
    with statements.observed(draft):
        if is_matmul and "dot_scaled" in abilities and draft.chance(0.05):
            matmuls.scaled_matmul(draft)
        elif is_matmul:
            matmuls.matmul(draft)
        while draft.fuel > 0:
            statements.statement(draft)
    if len(draft.lines) > _MAX_LINES:
        raise Abandoned
    case = draft.finish()
    return case.with_(body=ast.unparse(ast.parse(case.body)))


def generate(seed: int, abilities: Collection[str]) -> tuple[Case, model.Outcome]:
    """The same seed and abilities give the same kernel."""
    for attempt in itertools.count():
        with contextlib.suppress(Abandoned, model.Illegal):
            case = _write(f"{seed} {attempt}", abilities, is_matmul=seed % 5 == 0)
            if (outcome := model.run(case)).written:
                return case, outcome
    raise AssertionError
