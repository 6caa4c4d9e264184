import ast
import copy
import functools
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, Computed, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _needs_guard(later: ast.expr, earlier: list[ast.expr]) -> bool:
    """Whether it has an atomic, or a load at a place that the earlier operands test."""
    tested = set().union(*map(_loops.read_by, earlier)) - {"tl"}
    for call in (each for each in ast.walk(later) if isinstance(each, ast.Call)):
        name = getattr(call.func, "attr", "")
        if name.startswith("atomic_"):
            return True
        if name == "load" and any(tested & _loops.read_by(each) for each in call.args[:1]):
            return True
    return False


def _as_bool(builder: Builder, value: Any) -> Any:
    if not isinstance(value, tl.tensor):
        return tl.constexpr(bool(value))
    if value.type.is_block() and value.numel.value == 1:
        value = builder.call(tl.max, builder.call(value.to, tl.int1), None)
    return builder.call(value.to, tl.int1)


def _choose(builder: Builder, test: ast.BoolOp, rest: ast.expr, first: Any) -> Any:
    """Compiles `first and rest`, or `first or rest`."""
    is_scalar = isinstance(first, tl.tensor) and first.numel.value == 1
    if not is_scalar or not _frontend.hit(ERRATUM.id):
        eager = ast.BoolOp(test.op, [_loops.given(first, test), rest])
        return builder.evaluate(ast.copy_location(eager, test))
    decisive, seen = isinstance(test.op, ast.Or), []

    def note(value: Any) -> Any:
        seen.append(_as_bool(builder, value))
        return seen[0]

    arms = [Computed(note, rest), ast.Constant(decisive)][:: -1 if decisive else 1]
    branch = ast.IfExp(_loops.given(_as_bool(builder, first), test), *arms)
    result = builder.evaluate(ast.copy_location(branch, test))
    # A constant that decides the condition keeps the other branch from being compiled.
    return seen[0] if _loops.plain(seen[0]) is decisive else result


def _in_turn(builder: Builder, test: ast.expr) -> ast.expr:
    """`test` itself, unless a part of it must wait for another."""
    # Another erratum may have put its own work around a condition.
    if isinstance(test, Computed) and len(test.operands) == 1:
        inner = _in_turn(builder, test.operands[0])
        return test if inner is test.operands[0] else Computed(test.function, inner)
    if isinstance(test, ast.UnaryOp):
        inner = _in_turn(builder, test.operand)
        return (
            test if inner is test.operand else ast.copy_location(ast.UnaryOp(test.op, inner), test)
        )
    if not isinstance(test, ast.BoolOp):
        return test
    op, operands = test.op, [_in_turn(builder, each) for each in test.values]

    def join(values: list[ast.expr]) -> ast.expr:
        return values[0] if len(values) == 1 else ast.copy_location(ast.BoolOp(op, values), test)

    for place in range(1, len(operands)):
        if _needs_guard(test.values[place], test.values[:place]):
            rest = _in_turn(builder, join(test.values[place:]))
            choice = Computed(
                functools.partial(_choose, builder, test, rest), join(operands[:place])
            )
            return ast.copy_location(choice, test)
    return test if operands == test.values else join(operands)


def _branch(builder: Builder, node: ast.If | ast.IfExp | ast.While) -> Any:
    if (test := _in_turn(builder, node.test)) is node.test:
        return NotImplemented
    node = copy.copy(node)
    node.test = test
    return builder.evaluate(node) if isinstance(node, ast.IfExp) else builder.execute([node])


def _patch(patch: Patch) -> None:
    for kind in ast.If, ast.IfExp, ast.While:
        wrap_syntax(patch, kind, _branch)


ERRATUM = Erratum(
    id="eager-condition",
    effect="wrong",
    fault="In the condition of an `if` or a `while`, the right side of `and` or `or` runs even if "
    "the left side decides, be it an atomic or a load that the left side guards.",
    cure="A hook in the front end branches.",
    reports=(),
    targets=None,
    patch=_patch,
)
