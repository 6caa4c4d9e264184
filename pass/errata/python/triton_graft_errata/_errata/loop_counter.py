import ast
from typing import Any

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _live_before(statements: list[ast.stmt], live: set[str]) -> set[str]:
    """The names whose values may yet be read. Marks the loops after which their counters are."""
    for node in reversed(statements):
        if isinstance(node, ast.For | ast.While):
            live = _live_before(node.orelse, live)
            counter = {getattr(getattr(node, "target", None), "id", "")}
            vars(node)["counter_is_read"] = bool(counter & live)
            live = live | _loops.read_by(node.iter if isinstance(node, ast.For) else node.test)
            for _ in range(2):  # The second time sees what the next trip reads.
                live = live | (_live_before(node.body, live) - counter)
        elif isinstance(node, ast.If):
            branches = (_live_before(each, live) for each in (node.body, node.orelse))
            live = _loops.read_by(node.test).union(*branches)
        elif isinstance(node, ast.With):
            live = _live_before(node.body, live).union(*map(_loops.read_by, node.items))
        elif isinstance(node, ast.AugAssign):
            live = live | _loops.read_by(node) | _loops.assigned_in([node])
        elif isinstance(node, ast.Assign):
            live = (live - _loops.assigned_in([node])) | _loops.read_by(node)
        else:
            live = live | _loops.read_by(node)
    return live


def _mark_loops(builder: Builder, function: ast.FunctionDef) -> Any:
    # Most helpers have no loop, and most statements hold none.
    if any(hasattr(each, "body") for each in function.body):
        _live_before(function.body, set())
    return NotImplemented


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
    wrap_syntax(patch, ast.FunctionDef, _mark_loops)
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
