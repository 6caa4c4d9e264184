"""A kernel has no `break`, so the `else` of a loop always runs once, after it."""

import ast
import copy
from typing import Any

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend
from .._erratum import Erratum


def _run_afterwards(builder: Builder, loop: ast.For | ast.While) -> Any:
    if not loop.orelse or not _frontend.hit(ERRATUM.id):
        return NotImplemented
    bare = copy.copy(loop)
    bare.orelse = []
    return builder.execute([bare, *loop.orelse])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.For, _run_afterwards)
    wrap_syntax(patch, ast.While, _run_afterwards)


ERRATUM = Erratum(
    id="loop-else",
    effect="wrong",
    fault="The `else` of a `static_range` runs after every trip, and that of any other loop fails.",
    cure="A hook in the front end runs it once.",
    reports=(),
    targets=None,
    patch=_patch,
)
