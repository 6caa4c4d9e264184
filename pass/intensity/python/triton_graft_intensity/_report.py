"""Sums launches up by kernel, and sets them against the machine's roofs."""

import collections
from collections.abc import Sequence
from typing import Any

from . import _roofs
from ._formulas import formulas
from ._measure import Launch, is_on_gpu
from ._model import KINDS, model_of

NOTE = (
    "Bytes are those that the kernels request, not DRAM traffic: "
    "a kernel that hits in cache can pass the memory roof."
)
MARKS = {None: "", "upper": "≤", "lower": "≥", "mixed": "~"}


def _summarize(launches: Sequence[Launch]) -> dict[str, Any]:
    kernel, seconds = launches[0].kernel, sum(each.seconds for each in launches)
    totals = {kind: sum(getattr(each, kind) for each in launches) for kind in KINDS}
    moved = totals["bytes_loaded"] + totals["bytes_stored"]
    computed = totals["dot_flops"] + totals["flops"]
    on_gpu = is_on_gpu(kernel)
    roofs = {"memory": _roofs.bandwidth(on_gpu), "vector": _roofs.flop_rate(on_gpu, None)}
    if bits := max((site.get("bits", 0) for site in model_of(kernel)["sites"]), default=0):
        roofs["matrix"] = _roofs.flop_rate(on_gpu, bits)
    amounts = {"memory": moved, "vector": totals["flops"], "matrix": totals["dot_flops"]}
    binding = max(roofs, key=lambda roof: amounts[roof] / roofs[roof])
    bounds = {each.bound for each in launches} - {None}
    per_second = 1 / seconds if seconds else 0.0
    return {
        "kernel": launches[0].name,
        "device": kernel.metadata.target.backend,
        "launches": len(launches),
        "seconds": seconds,
        **totals,
        "exact": not bounds,
        "bound": "mixed" if len(bounds) > 1 else next(iter(bounds), None),
        "intensity": computed / moved if moved else None,
        "flops_per_second": computed * per_second,
        "bytes_per_second": moved * per_second,
        "roofs": roofs,
        "binding_roof": binding,
        "share_of_roof": amounts[binding] / roofs[binding] * per_second,
        "formulas": formulas(kernel),
    }


def summarize(launches: Sequence[Launch]) -> list[dict[str, Any]]:
    """A row for each compiled variant of a kernel, the slowest first."""
    groups = collections.defaultdict(list)
    for launch in launches:
        groups[launch.kernel.hash].append(launch)
    return sorted(map(_summarize, groups.values()), key=lambda row: -row["seconds"])


def table(rows: Sequence[dict[str, Any]]) -> list[list[str]]:
    header = ["kernel", "launches", "ms", "FLOP/byte", "GFLOP/s", "GB/s", "of roof", "binds"]
    return [header] + [
        [
            row["kernel"],
            str(row["launches"]),
            f"{row['seconds'] * 1e3:.3f}",
            "-"
            if row["intensity"] is None
            else f"{'~' * (not row['exact'])}{row['intensity']:.2f}",
            f"{MARKS[row['bound']]}{row['flops_per_second'] / 1e9:.1f}",
            f"{MARKS[row['bound']]}{row['bytes_per_second'] / 1e9:.1f}",
            f"{MARKS[row['bound']]}{row['share_of_roof']:.0%}",
            row["binding_roof"],
        ]
        for row in rows
    ]


def as_text(rows: Sequence[dict[str, Any]]) -> str:
    if not rows:
        return "No Triton kernel was launched."
    cells = table(rows)
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = [
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in cells
    ]
    marked = ["A marked figure depends on data, and is a bound."]
    return "\n".join([*lines, "", NOTE, *marked * any(not row["exact"] for row in rows)])
