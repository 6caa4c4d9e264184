import ast
import functools
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, Computed, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _as_scalar(builder: Builder, value: Any) -> Any:
    if not (isinstance(value, tl.tensor) and value.type.is_block() and _frontend.hit(ERRATUM.id)):
        return value
    if value.numel.value != 1:
        raise ValueError(f"a loop's bound or condition must be one number, not {value}")
    return builder.call(builder.call(tl.sum, value, None).to, value.dtype)


def _scalar_bounds(builder: Builder, loop: ast.For) -> Any:
    if not _loops.is_new_to(loop, ERRATUM.id) or not _loops.is_over_a_range(builder, loop):
        return NotImplemented
    bounds = [_as_scalar(builder, each) for each in _loops.bounds_of(builder, loop)]
    return builder.execute([_loops.with_bounds(_loops.seen_by(loop, ERRATUM.id), bounds)])


def _scalar_condition(builder: Builder, loop: ast.While) -> Any:
    if not _loops.is_new_to(loop, ERRATUM.id):
        return NotImplemented
    convert = functools.partial(_as_scalar, builder)
    loop = _loops.with_condition(
        builder, loop, lambda test: ast.copy_location(Computed(convert, test), test)
    )
    return builder.execute([_loops.seen_by(loop, ERRATUM.id)])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.For, _scalar_bounds)
    wrap_syntax(patch, ast.While, _scalar_condition)


ERRATUM = Erratum(
    id="block-bound",
    effect="crash",
    fault="A `range` aborts if a bound is a block, even of one element. A `while` fails on one.",
    cure="A hook in the front end takes that element. A larger block is an error.",
    reports=(),
    targets=None,
    patch=_patch,
)
