"""Chooses the shape of Inductor's loops: their tiling, and how reductions are split."""

import contextvars
from typing import Any

import sympy
from torch._inductor import config
from torch._inductor.choices import InductorChoices
from torch._inductor.codegen.simd import SIMDScheduling
from torch._inductor.runtime.hints import DeviceProperties, ReductionHint
from torch._inductor.scheduler import SchedulerNode

from ...._patch import Patch
from .blocks import FEWEST_COLUMNS, LANES, ROWS
from .graph import is_ours, is_writing_ours, size_of, wanted_programs

#: Inductor neither splits a reduction nor finds its direction if it has 64 results for each core.
_CORES = 128
#: In elements. Less work than this is not worth a program, or a second kernel.
_LEAST_PIECE = 16384
#: How many numbers one lane adds up, at most, which bounds the rounding error.
_LONGEST_SUM = 4096
#: A row of this many elements, and what is computed from it, stays in the cache.
_LONGEST_ROW = 8192
_SHORTEST_ROW = 16

_is_final = contextvars.ContextVar("is_final", default=False)


def _describe_device(stock: Any, kind: Any, device: Any) -> Any:
    properties = stock(kind, device)
    return properties._replace(multi_processor_count=_CORES) if is_ours(device) else properties


def _count_pieces(length: int, results: int, is_inner: bool) -> int:
    programs = results if is_inner else -(-results // FEWEST_COLUMNS)
    pieces = min(
        wanted_programs() // max(programs, 1), length * results // programs // _LEAST_PIECE
    )
    pieces = max(pieces, length // (_LONGEST_SUM * (LANES if is_inner else ROWS)))
    if pieces <= 1 or length * results < 8 * _LEAST_PIECE:
        return 1
    # Equal pieces need no masks.
    near = (each for each in sympy.divisors(length) if pieces <= 2 * each <= 4 * pieces)
    return int(min(near, key=lambda each: abs(each - pieces), default=pieces))


def _split(stock: Any, *args: Any, inner_reduction: bool) -> int:
    device, length, results = args[-3:]
    if is_ours(device) and length and results:
        return _count_pieces(length, results, inner_reduction)
    return int(stock(*args, inner_reduction=inner_reduction))


def _keeps_whole_rows(stock: Any, features: Any, *args: Any, **kwargs: Any) -> bool:
    """A persistent reduction computes each element once, where the other kind has two loops."""
    if stock(features, *args, **kwargs):
        return True
    return bool(
        is_writing_ours()
        and config.triton.persistent_reductions
        and not getattr(features, "strict_reduction_rblock", lambda: None)()
        and features.get_reduction_hint() == ReductionHint.INNER
        and features.reduction_numel.is_number
        and features.reduction_numel <= _LONGEST_ROW
    )


def _write_schedule(stock: Any, *args: Any, **kwargs: Any) -> Any:
    """Inductor also asks for tilings while it fuses, and keeps apart those that differ."""
    token = _is_final.set(is_writing_ours())
    try:
        return stock(*args, **kwargs)
    finally:
        _is_final.reset(token)


def _tile(stock: Any, kind: Any, schedule: Any, size: Any, reduced: Any = 1, *args: Any) -> Any:
    """Makes the innermost loop an axis, so that the others' indices are scalars."""
    tiling, scores = stock(kind, schedule, size, reduced, *args)
    if not _is_final.get() or reduced != 1 or "y" in tiling or config.triton.max_tiles == 1:
        return tiling, scores
    nests = (node.get_ranges()[0] for node in schedule if isinstance(node, SchedulerNode))
    rows = {nest[-1] for nest in nests if len(nest) > 1}
    for row in sorted(rows, key=lambda row: (size_of(row), str(row))):
        count = sympy.cancel(size / row)
        if size_of(row) >= _SHORTEST_ROW and count.is_integer:
            tiled = kind.create_tiling([count, row], [reduced])
            if kind.tiling_is_compatible(schedule, size, reduced, tiled):
                return tiled, None
    return tiling, scores


def install(patch: Patch) -> None:
    patch.wrap(DeviceProperties, "create", _describe_device)
    patch.wrap(InductorChoices, "reduction_split_factor", _split)
    patch.wrap(InductorChoices, "should_use_persistent_reduction", _keeps_whole_rows)
    patch.wrap(SIMDScheduling, "codegen_node_schedule", _write_schedule)
    patch.wrap(SIMDScheduling, "get_tiling_and_scores", _tile)
