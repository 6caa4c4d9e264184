import ast
import copy
from typing import Any

import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator
from triton.language.core import base_value

from triton_graft import Patch

from .. import _frontend
from .._erratum import Erratum

# Triton carries a variable if one dry run of the body leaves it with another IR value. After
# `prev = cur` both before the loop and in it, `prev` has the same, though only on the first trip.


def _handles(*values: Any) -> list[Any]:
    return list(code_generator.flatten_values_to_ir(values))


def _may_lose_one(node: ast.AST, liveins: dict[str, Any], carried: list[str]) -> bool:
    """Whether a variable that the loop assigns, but does not carry, starts as one that it does."""
    starts = _handles(*(liveins[name] for name in carried))
    assigned = {
        each.id
        for each in ast.walk(node)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
    }
    others = (liveins[name] for name in assigned.intersection(liveins).difference(carried))
    values = (each for each in others if isinstance(each, base_value))
    return any(handle in starts for handle in _handles(*values))


def _move_condition(generator: Any, node: ast.While) -> list[ast.stmt]:
    """The same loop, with its condition worked out before it and at the end of each trip."""
    name, test = f"_condition_{node.lineno}", copy.copy(node.test)
    condition: ast.expr = test
    result: ast.expr = ast.Name(name, ast.Load())
    # `tl.condition` gives the loop its options, so it stays where it is.
    if isinstance(test, ast.Call) and test.args and generator.visit(test.func) is tl.condition:
        condition, test.args, result = test.args[0], [result, *test.args[1:]], test
    assign = ast.Assign([ast.Name(name, ast.Store())], condition)
    statements = assign, ast.While(result, [*node.body, assign], node.orelse)
    return [ast.fix_missing_locations(ast.copy_location(each, node)) for each in statements]


def _patch_conditions(patch: Patch) -> None:
    """Triton drops what a `while` condition assigns, as in `while (n := n - 1) > 0`."""
    stock = CodeGenerator.visit_While

    def visit_while(self: Any, node: ast.While) -> Any:
        named = (each for each in ast.walk(node.test) if isinstance(each, ast.NamedExpr))
        if any(each.target.id in self.lscope for each in named) and _frontend.hit(ERRATUM.id):
            return self.visit_compound_statement(_move_condition(self, node))
        return stock(self, node)

    patch.attribute(CodeGenerator, "visit_While", visit_while)


def _patch(patch: Patch) -> None:
    if hasattr(CodeGenerator, "visit_NamedExpr"):
        _patch_conditions(patch)
    stock = CodeGenerator._find_carries

    def find_carries(self: Any, node: Any, liveins: Any, *args: Any, **kwargs: Any) -> Any:
        place = self._get_insertion_point_and_loc()
        found = stock(self, node, liveins, *args, **kwargs)
        carried = list(found[0])
        while _may_lose_one(node, liveins, carried):
            # Run the body again, as on a later trip: each carried variable has a value of its own.
            self._set_insertion_point_and_loc(*place)
            block = self.builder.create_block()
            self.builder.set_insertion_point_to_start(block)
            later = dict(liveins)
            for name in carried:
                fresh = [self.builder.create_poison(h.get_type()) for h in _handles(liveins[name])]
                (later[name],) = code_generator.unflatten_ir_values(fresh, [liveins[name].type])
            self.lscope = dict(later)
            changed = stock(self, node, later, *args, **kwargs)[0]
            block.erase()
            self.lscope = dict(liveins)
            if not (lost := [name for name in changed if name not in carried]):
                break
            carried += lost
        if len(carried) == len(found[0]) or not _frontend.hit(ERRATUM.id):
            return found
        values = [liveins[name] for name in carried]
        return carried, _handles(*values), [value.type for value in values]

    patch.attribute(CodeGenerator, "_find_carries", find_carries)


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
