import ast
from typing import Any

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend, _liveness, _loops
from .._erratum import Erratum


def _carry_counter(builder: Builder, loop: ast.For) -> Any:
    if not _loops.is_new_to(loop, ERRATUM.id) or not _loops.is_over_a_range(builder, loop):
        return NotImplemented
    is_assigned = getattr(loop.target, "id", "") in _loops.assigned_in(loop.body)
    if not (vars(loop).get("counter_is_read") or is_assigned) or not _frontend.hit(ERRATUM.id):
        return NotImplemented
    bounds = _loops.bounds_of(builder, loop)
    loop = _loops.with_bounds(_loops.seen_by(loop, ERRATUM.id), bounds)
    if kind := _loops.counter_type(builder, bounds):
        loop = _loops.with_carried_counter(builder, loop, kind)
    return builder.execute([loop])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.FunctionDef, _liveness.mark)
    wrap_syntax(patch, ast.For, _carry_counter)


ERRATUM = Erratum(
    id="loop-counter",
    effect="wrong",
    fault="A loop's counter has no value after the loop. Before 3.6, assigning to it in the loop "
    "is wrong too.",
    cure="A hook in the front end carries it.",
    reports=("https://github.com/triton-lang/triton/pull/11439",),
    targets=None,
    patch=_patch,
)
