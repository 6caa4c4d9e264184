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
    value = builder.call(value.to, tl.int1)
    return _as_bool(builder, builder.call(tl.max, value, None)) if value.type.is_block() else value


def _in_turn(builder: Builder, test: ast.expr) -> ast.expr:
    """`test` itself, unless a part of it must wait for another."""
    # Another erratum may have put its own work around a condition.
    if isinstance(test, Computed) and len(test.operands) == 1:
        inner = _in_turn(builder, test.operands[0])
        return test if inner is test.operands[0] else Computed(test.function, inner)
    if not isinstance(test, ast.BoolOp):
        return test
    op, operands = test.op, [_in_turn(builder, each) for each in test.values]

    def join(values: list[ast.expr]) -> ast.expr:
        return values[0] if len(values) == 1 else ast.copy_location(ast.BoolOp(op, values), test)

    def choose(rest: ast.expr, first: Any) -> Any:
        given = _loops.given(first, test)
        if not isinstance(first, tl.tensor) or not _frontend.hit(ERRATUM.id):
            return builder.evaluate(join([given, rest]))
        rest = Computed(functools.partial(_as_bool, builder), rest)
        arms = [rest, ast.Constant(isinstance(op, ast.Or))][:: 1 if isinstance(op, ast.And) else -1]
        condition = _loops.given(_as_bool(builder, first), test)
        return builder.evaluate(ast.copy_location(ast.IfExp(condition, *arms), test))

    for place in range(1, len(operands)):
        if _needs_guard(test.values[place], test.values[:place]):
            rest = _in_turn(builder, join(test.values[place:]))
            choice = Computed(functools.partial(choose, rest), join(operands[:place]))
            return ast.copy_location(choice, test)
    return test if operands == test.values else join(operands)


def _branch(builder: Builder, node: ast.If | ast.While) -> Any:
    if (test := _in_turn(builder, node.test)) is node.test:
        return NotImplemented
    node = copy.copy(node)
    node.test = test
    return builder.execute([node])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.If, _branch)
    wrap_syntax(patch, ast.While, _branch)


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
