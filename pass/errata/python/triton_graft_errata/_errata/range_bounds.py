import ast
from typing import Any

import triton.language as tl

from triton_graft import Patch
from triton_graft.language import Builder, wrap_syntax

from .. import _frontend, _loops
from .._erratum import Erratum


def _may_look_negative(value: Any) -> bool:
    if isinstance(value := _loops.plain(value), int):
        return 2**31 <= value < 2**32
    kind = getattr(value, "dtype", tl.int32)
    return bool(kind.is_int_unsigned() and kind.int_bitwidth < 64)


def _is_run_twice(call: ast.expr) -> bool:
    """Only an atomic can be told from its name. A helper with an effect is cured unreported."""
    assert isinstance(call, ast.Call)
    names = (getattr(each, "attr", getattr(each, "id", "")) for each in ast.walk(call))
    is_plain = isinstance(call.func, ast.Name) and len(call.args) == 1
    return is_plain and any(each.startswith("atomic_") for each in names)


def _widen(builder: Builder, loop: ast.For, bounds: list[Any], kind: Any) -> ast.For:
    # Triton compares the counter as a signed number.
    is_exact = kind.is_int_signed() or kind.int_bitwidth == 64

    def widen(value: Any) -> Any:
        if not isinstance(value, tl.tensor) and not _may_look_negative(value):
            return value  # Only a constant step may count down.
        return builder.call(builder.tensor(_loops.plain(value)).to, kind if is_exact else tl.int64)

    loop = _loops.with_bounds(loop, list(map(widen, bounds)))
    return loop if is_exact else _loops.with_carried_counter(builder, loop, kind)


def _settle_bounds(builder: Builder, loop: ast.For) -> Any:
    if not _loops.is_new_to(loop, ERRATUM.id) or not _loops.is_over_a_range(builder, loop):
        return NotImplemented
    if _is_run_twice(loop.iter) and not _frontend.hit(ERRATUM.id):
        return NotImplemented
    bounds = _loops.bounds_of(builder, loop)
    loop = _loops.with_bounds(_loops.seen_by(loop, ERRATUM.id), bounds)
    kind = any(map(_may_look_negative, bounds)) and _loops.counter_type(builder, bounds)
    if kind and _frontend.hit(ERRATUM.id):
        loop = _widen(builder, loop, bounds, kind)
    return builder.execute([loop])


def _patch(patch: Patch) -> None:
    wrap_syntax(patch, ast.For, _settle_bounds)


ERRATUM = Erratum(
    id="range-bounds",
    effect="wrong",
    fault="A `range` takes an unsigned bound for a signed one, and `range(f())` calls `f` twice.",
    cure="A hook in the front end works each out once, and widens it.",
    reports=(),
    targets=None,
    patch=_patch,
)
