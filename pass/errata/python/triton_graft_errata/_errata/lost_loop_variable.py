import ast
from typing import Any

from triton_graft import Patch, features
from triton_graft.language import Builder, carry_lost_variables, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _move_condition(builder: Builder, node: ast.While) -> list[ast.stmt]:
    """The same loop, with its condition worked out before it and at the end of each trip."""
    name, moved = f"_condition_{node.lineno}", []

    def move(condition: ast.expr) -> ast.expr:
        moved.append(ast.Assign([ast.Name(name, ast.Store())], condition))
        return ast.Name(name, ast.Load())

    loop = _loops.with_condition(builder, node, move)
    loop.body = [*node.body, *moved]
    statements = *moved, loop
    return [ast.fix_missing_locations(ast.copy_location(each, node)) for each in statements]


def _keep_assignments(builder: Builder, node: ast.While) -> Any:
    """Triton drops what a `while` condition assigns, as in `while (n := n - 1) > 0`."""
    named = (each for each in ast.walk(node.test) if isinstance(each, ast.NamedExpr))
    if any(each.target.id in builder.variables for each in named) and _frontend.hit(ERRATUM.id):
        return builder.execute(_move_condition(builder, node))
    return NotImplemented


def _patch(patch: Patch) -> None:
    if features.has("assignment_expressions"):
        wrap_syntax(patch, ast.While, _keep_assignments)
    carry_lost_variables(patch, lambda: _frontend.hit(ERRATUM.id))


ERRATUM = Erratum(
    id="lost-loop-variable",
    effect="wrong",
    fault="A loop does not carry a variable that starts as another and is set to it, as by "
    "`prev = cur` before the loop and in it, or one that `:=` sets in a `while` condition.",
    cure="A hook in the front end carries it.",
    reports=(),
    since=(3, 5),
    targets=None,
    patch=_patch,
)
