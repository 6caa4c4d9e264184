"""Triton compiles a version of a kernel in which such an argument is a constant."""

import ast
import copy
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _is_one(value: Any) -> bool:
    return isinstance(value, tl.constexpr) and type(value.value) is int and value.value == 1


def _ones_assigned(builder: Builder, statements: list[ast.stmt]) -> list[str]:
    ones = [name for name, value in builder.variables.items() if _is_one(value)]
    return sorted(_loops.assigned_in(statements).intersection(ones)) if ones else []


def _make_scalars(builder: Builder, names: list[str]) -> None:
    if names and _frontend.hit(ERRATUM.id):
        for name in names:
            builder.assign(name, builder.tensor(1))


def _before_loop(builder: Builder, loop: ast.For | ast.While) -> Any:
    names = _ones_assigned(builder, loop.body)
    if names and (isinstance(loop, ast.While) or _loops.is_over_a_range(builder, loop)):
        _make_scalars(builder, names)
    return NotImplemented


def _before_branch(builder: Builder, branch: ast.If) -> Any:
    names = _ones_assigned(builder, branch.body + branch.orelse)
    if not names or not _loops.is_new_to(branch, ERRATUM.id):
        return NotImplemented
    branch, condition = _loops.seen_by(branch, ERRATUM.id), builder.evaluate(branch.test)
    if isinstance(condition, tl.tensor):
        _make_scalars(builder, names)
    branch.test = _loops.given(condition, branch.test)
    return builder.execute([branch])


def _get_member(builder: Builder, node: ast.Attribute) -> Any:
    is_a_scalars = node.attr == "dtype" or hasattr(tl.tensor, node.attr)
    if not (is_a_scalars and isinstance(node.value, (ast.Name, ast.BinOp, ast.UnaryOp))):
        return NotImplemented
    variables = builder.variables
    if isinstance(node.value, ast.Name) and node.value.id not in variables:
        return NotImplemented
    if hasattr(tl.constexpr(1), node.attr) or not any(map(_is_one, variables.values())):
        return NotImplemented
    # What is worked out from such an argument is a constant too.
    value = builder.evaluate(node.value)
    if type(_loops.plain(value)) in (int, bool, float) and _frontend.hit(ERRATUM.id):
        value = builder.tensor(_loops.plain(value))
    node = copy.copy(node)
    node.value = _loops.given(value, node.value)
    return builder.evaluate(node)


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.For, _before_loop)
    wrap_syntax(patch, ast.While, _before_loop)
    wrap_syntax(patch, ast.If, _before_branch)
    wrap_syntax(patch, ast.Attribute, _get_member)


ERRATUM = Erratum(
    id="argument-one",
    effect="crash",
    fault="A kernel fails when an integer argument is 1, if it changes it in a loop or a branch, "
    "or calls a method such as `.to` on it or on a number made from it.",
    cure="A hook in the front end makes it a scalar again.",
    reports=("https://github.com/triton-lang/triton/issues/9547",),
    targets=None,
    patch=_patch,
)
