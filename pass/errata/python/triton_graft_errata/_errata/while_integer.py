import ast
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, Computed, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _convert_condition(builder: Builder, loop: ast.While) -> Any:
    def to_bool(value: Any) -> Any:
        is_number = isinstance(value, tl.tensor) and not value.dtype.is_bool()
        return builder.call(value.to, tl.int1) if is_number and _frontend.hit(ERRATUM.id) else value

    if not _loops.is_new_to(loop, ERRATUM.id):
        return NotImplemented
    loop = _loops.with_condition(
        builder, loop, lambda test: ast.copy_location(Computed(to_bool, test), test)
    )
    return builder.execute([_loops.seen_by(loop, ERRATUM.id)])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.While, _convert_condition)


ERRATUM = Erratum(
    id="while-integer",
    effect="crash",
    fault="A `while` fails if its condition is a number.",
    cure="A hook in the front end compares it with zero.",
    reports=("https://github.com/triton-lang/triton/pull/11234",),
    fixed_in=(3, 9),
    targets=None,
    patch=_patch,
)
