"""Draws a roofline as one HTML page that needs nothing else."""

import html
import math
from collections.abc import Sequence
from typing import Any

from ._report import NOTE, table

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 880, 20, 450
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 900px; margin: 2em auto; padding: 0 1em }
svg text { font-size: 13px; fill: #333 } .grid { stroke: #e4e4e4 }
.roof { fill: none; stroke: #444; stroke-width: 2 }
circle { fill: #1f62b5; stroke: #1f62b5; stroke-width: 2 } circle.bound { fill: white }
table { border-collapse: collapse; width: 100% } td, th { padding: .3em .6em; text-align: right }
tr { border-bottom: 1px solid #ddd }
tr > :nth-child(2) { text-align: left; overflow-wrap: anywhere }
"""


class _Axis:
    """Logarithmic, over whole decades."""

    def __init__(self, values: Sequence[float], start: int, end: int) -> None:
        first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values) * 1.5))
        self.decades = [10.0**power for power in range(first, last + 1)]
        self._place = lambda value: (
            start + (end - start) * (math.log10(value) - first) / (last - first)
        )

    def __call__(self, value: float) -> float:
        return round(self._place(value), 1)


def _text(x: float, y: float, text: object, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{html.escape(str(text))}</text>'


def _chart(numbered: Sequence[tuple[int, dict[str, Any]]]) -> str:
    memory = numbered[0][1]["roofs"]["memory"] / 1e9
    peaks = {
        rate / 1e9: name
        for _, row in numbered
        for name, rate in row["roofs"].items()
        if name != "memory"
    }
    points = [(n, row, row["intensity"], row["flops_per_second"] / 1e9) for n, row in numbered]
    x = _Axis(
        [p[2] for p in points] + [0.1, min(peaks) / memory, 4 * max(peaks) / memory], _LEFT, _RIGHT
    )
    y = _Axis([p[3] for p in points] + [memory * x.decades[0], max(peaks)], _BOTTOM, _TOP)
    parts = [_text(475, 492, "FLOPs per requested byte", "middle"), _text(0, 10, "GFLOP/s")]
    for value in x.decades:
        parts.append(f'<path class="grid" d="M{x(value)} {_TOP}V{_BOTTOM}"/>')
        parts.append(_text(x(value), _BOTTOM + 20, f"{value:g}", "middle"))
    for value in y.decades:
        parts.append(f'<path class="grid" d="M{_LEFT} {y(value)}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 8, y(value) + 8, f"{value:g}", "end"))
    start, last_label = f"M{_LEFT} {y(memory * x.decades[0])}", math.inf
    for peak, name in sorted(peaks.items()):
        parts.append(f'<path class="roof" d="{start}L{x(peak / memory)} {y(peak)}H{_RIGHT}"/>')
        last_label = min(y(peak) - 6, last_label - 15)
        parts.append(_text(_RIGHT, last_label, f"{name} roof, {peak:,.0f} GFLOP/s", "end"))
    parts.append(_text(_LEFT + 8, _TOP + 18, f"The slope is the memory roof, {memory:,.0f} GB/s"))
    for number, row, intensity, rate in points:
        parts.append(
            f'<circle class="{"exact" if row["exact"] else "bound"}" cx="{x(intensity)}" '
            f'cy="{y(rate)}" r="5"><title>{html.escape(row["kernel"])}</title></circle>'
        )
        parts.append(_text(x(intensity) + 9, y(rate) + 14, number))
    return f'<svg viewBox="0 0 900 500" role="img" aria-label="Roofline">{"".join(parts)}</svg>'


def as_html(rows: Sequence[dict[str, Any]]) -> str:
    parts = []
    for device in sorted({row["device"] for row in rows}):
        numbered = [
            (number, row)
            for number, row in enumerate(rows, 1)
            if row["device"] == device and row["intensity"] and row["flops_per_second"]
        ]
        parts += [f"<h2>{html.escape(device)}</h2>", _chart(numbered)] if numbered else []
    lines = []
    for number, cells in enumerate(table(rows)):
        tag = "td" if number else "th"
        line = "".join(
            f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in [number or "", *cells]
        )
        lines.append(f"<tr>{line}</tr>")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Roofline</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
        f"<h1>Roofline</h1>{''.join(parts)}<table>{''.join(lines)}</table><p>{NOTE} A hollow point "
        "depends on data, and is a bound. Kernels without FLOPs are only in the table.</p></html>"
    )
