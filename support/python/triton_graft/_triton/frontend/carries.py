"""Finds the variables that a loop should carry and Triton's front end does not.

From Triton 3.5 on, a loop carries a variable if one dry run of its body leaves it with another IR
value. After `prev = cur` both before the loop and in it, `prev` has the same, though only on the
first trip.
"""

import ast
from collections.abc import Callable
from typing import Any

from triton.compiler.code_generator import CodeGenerator
from triton.language.core import base_value

from ..._patch import Patch
from .values import from_handles, handles


def _may_lose_one(node: ast.AST, liveins: dict[str, Any], carried: list[str], kind: type) -> bool:
    """Whether a variable that the loop assigns, but does not carry, starts as one that it does."""
    starts = handles(liveins[name] for name in carried)
    twins = {
        name
        for name, value in liveins.items()
        if name not in carried
        and isinstance(value, kind)
        and any(it in starts for it in handles([value]))
    }
    return bool(twins) and any(
        isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store) and each.id in twins
        for each in ast.walk(node)
    )


def carry_lost_variables(patch: Patch, should_carry: Callable[[], bool] = lambda: True) -> None:
    """Has loops carry a variable that starts as another and is set to it, which Triton drops.

    `should_carry()` is asked for each loop that has such a variable.
    """
    carry_lost(patch, base_value, should_carry)


def carry_lost(patch: Patch, kind: type, should_carry: Callable[[], bool]) -> None:
    """As `carry_lost_variables`, for loops that may lose a value of this class."""

    def find_carries(
        stock: Any, generator: Any, node: Any, liveins: Any, *args: Any, **kwargs: Any
    ) -> Any:
        builder, place = generator.builder, generator._get_insertion_point_and_loc()
        found = stock(generator, node, liveins, *args, **kwargs)
        carried = list(found[0])
        while _may_lose_one(node, liveins, carried, kind):
            # Run the body again, as on a later trip: each carried variable has a value of its own.
            generator._set_insertion_point_and_loc(*place)
            block = builder.create_block()
            builder.set_insertion_point_to_start(block)
            later = dict(liveins)
            for name in carried:
                fresh = [builder.create_poison(it.get_type()) for it in handles([liveins[name]])]
                (later[name],) = from_handles(fresh, [liveins[name].type])
            generator.lscope = dict(later)
            changed = stock(generator, node, later, *args, **kwargs)[0]
            block.erase()
            generator.lscope = dict(liveins)
            if not (lost := [name for name in changed if name not in carried]):
                break
            carried += lost
        if len(carried) == len(found[0]) or not should_carry():
            return found
        values = [liveins[name] for name in carried]
        return carried, handles(values), [value.type for value in values]

    if hasattr(CodeGenerator, "_find_carries"):
        patch.wrap(CodeGenerator, "_find_carries", find_carries)
