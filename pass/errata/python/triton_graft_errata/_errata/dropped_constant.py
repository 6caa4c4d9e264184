"""No one compiled kernel can follow both ways, so the only cure is to refuse it."""

import ast
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, Computed, wrap_syntax

from .. import _frontend, _liveness, _loops
from .._erratum import Erratum


def _is_constant(value: Any) -> bool:
    if isinstance(value, tl.tuple):
        return any(map(_is_constant, value.values))
    return value is None or isinstance(value, tl.dtype)


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, tl.tuple) and isinstance(other, tl.tuple):
        return len(one) == len(other) and all(map(_is_same, one.values, other.values))
    are_types = isinstance(one, tl.dtype) and isinstance(other, tl.dtype)
    return one is other or (are_types and one == other)


def _branch(builder: Builder, branch: ast.If) -> Any:
    variables = builder.variables
    names = _loops.assigned_in(branch.body + branch.orelse) & vars(branch).get("read_later", set())
    before = {it: variables[it] for it in names if _is_constant(variables.get(it, 0))}
    if not before or not _loops.is_new_to(branch, ERRATUM.id):
        return NotImplemented
    changed: set[str] = set()

    def look() -> None:
        changed.update(it for it in before if not _is_same(before[it], builder.variables[it]))

    branch = _loops.seen_by(branch, ERRATUM.id)
    last = ast.copy_location(ast.Expr(ast.copy_location(Computed(look), branch)), branch)
    branch.body, branch.orelse = (
        [*each, last] if each and not isinstance(each[-1], ast.Return) else each
        for each in (branch.body, branch.orelse)
    )
    builder.execute([branch])
    for name in sorted(changed):
        if builder.variables[name] is before[name] and _frontend.hit(ERRATUM.id):
            raise ValueError(
                f"{ERRATUM.id}: `{name}` must be known at compile time, but this branch changes it "
                "at run time and it is read later; use it within each branch"
            )
    return None


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.FunctionDef, _liveness.mark)
    wrap_syntax(patch, ast.If, _branch)


ERRATUM = Erratum(
    id="dropped-constant",
    effect="wrong",
    fault="A branch that is decided at run time cannot change a variable that holds a dtype or "
    "None. The assignment is dropped, as in `if n < 8: mask = i < n` after `mask = None`.",
    cure="A hook in the front end makes that an error, if the variable is read later.",
    reports=(),
    since=(3, 5),
    targets=None,
    patch=_patch,
)
