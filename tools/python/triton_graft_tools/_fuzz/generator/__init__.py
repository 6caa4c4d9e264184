"""Writes random kernels. The model decides which of them are legal."""

import ast
import contextlib
import itertools
from collections.abc import Collection

from .. import model
from ..case import Case
from . import chains, linked_dots, matmuls, statements, webs
from .draft import Abandoned, Draft

__all__ = ["generate"]

_MAX_LINES = 45


def _write_statements(draft: Draft, is_matmul: bool) -> None:
    with statements.observed(draft):
        if is_matmul and "dot_scaled" in draft.abilities and draft.chance(0.05):
            matmuls.scaled_matmul(draft)
        elif is_matmul:
            matmuls.matmul(draft)
        while draft.fuel > 0:
            statements.statement(draft)
    if len(draft.lines) > _MAX_LINES:
        raise Abandoned


def _write(seed: int, attempt: int, abilities: Collection[str]) -> Case:
    draft = Draft(f"{seed} {attempt}", abilities)
    if seed % 10 == 9:
        chains.write(draft)
    elif seed % 10 == 7:
        webs.write(draft)
    elif seed % 10 == 8:
        linked_dots.write(draft)
    else:
        _write_statements(draft, is_matmul=seed % 5 == 0)
    case = draft.finish()
    return case.with_(body=ast.unparse(ast.parse(case.body)))


def generate(seed: int, abilities: Collection[str]) -> tuple[Case, model.Outcome]:
    """The same seed and abilities give the same kernel."""
    for attempt in itertools.count():
        with contextlib.suppress(Abandoned, model.Illegal):
            case = _write(seed, attempt, abilities)
            if (outcome := model.run(case)).written:
                return case, outcome
    raise AssertionError
