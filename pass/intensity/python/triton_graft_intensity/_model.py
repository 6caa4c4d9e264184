"""The extension, and the counts that its model of a kernel gives for one launch."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import triton_graft

from ._evaluate import Evaluator, Uncountable

extension = triton_graft.register(
    "intensity",
    __name__,
    plugin=Path(__file__).with_name("libintensity.so"),
    after="tile",
    before=["errata", "tlx"],
)
extension.add_pass(
    "intensity",
    at="source",
    options=lambda compilation: {"cluster": getattr(compilation.options, "ctas_per_cga", None)},
)

KINDS = ("bytes_loaded", "bytes_stored", "dot_flops", "flops")
UNTRACED = "(untraced)"


def model_of(kernel: Any) -> dict[str, Any]:
    model = triton_graft.kernel_data(kernel, extension.name).get("model")
    if model is None:
        raise triton_graft.GraftError(f"{kernel.name} was compiled while intensity was off")
    return dict(model)


def flatten(source: Any, arguments: Mapping[str, Any] | None = None) -> list[tuple[str, Any]]:
    """The name and value of each argument of the kernel's IR."""

    def expand(
        name: str, path: tuple[int, ...], kind: Any, value: Any
    ) -> Iterator[tuple[str, Any]]:
        if path in source.constants or kind == "constexpr":
            return
        if isinstance(kind, tuple):
            for i, item in enumerate(kind):
                yield from expand(f"{name}[{i}]", (*path, i), item, value and value[i])
            return
        yield name, value
        if kind.startswith("tensordesc"):
            rank = kind.partition("[")[2].partition("]")[0].count(",") + 1
            for field in ("shape", "strides"):
                for i in range(rank):
                    yield f"{name}.{field}[{i}]", value and getattr(value, field)[i]

    return [
        pair
        for index, name in enumerate(source.fn.arg_names)
        for pair in expand(
            name, (index,), source.signature.get(name, "constexpr"), (arguments or {}).get(name)
        )
    ]


@dataclasses.dataclass
class Counts:
    totals: dict[str, int]
    by_pointer: dict[str, dict[str, int]]
    #: None if the counts are exact, else "upper" or "lower".
    bound: str | None


def _count_site(site: Mapping[str, Any], evaluator: Evaluator) -> tuple[int, int | None]:
    """The least and the most that the op can run; None is no limit."""

    def hold(conditions: Sequence[Sequence[int]]) -> bool:
        return all(evaluator.stays_between(*each) for each in conditions)

    if site.get("unbounded") or not hold(site["loop_conditions"]):
        return 0, None
    if hold(site["conditions"]):
        try:
            count = evaluator.total(site["count"])
            return count * site["exact"], count
        except Uncountable:
            pass
    try:
        return 0, evaluator.total(site["ceiling"])
    except Uncountable:
        return 0, None


def count(
    model: Mapping[str, Any], arguments: Sequence[tuple[str, Any]], grid: Sequence[int]
) -> Counts:
    evaluator = Evaluator(model["nodes"], [value for _, value in arguments], grid)
    ranges = [_count_site(site, evaluator) for site in model["sites"]] if all(grid) else []
    bound = None
    if any(low != high for low, high in ranges):
        bound = "lower" if any(high is None for _, high in ranges) else "upper"
    counts = Counts(dict.fromkeys(KINDS, 0), {kind: {} for kind in KINDS[:2]}, bound)
    for site, (low, high) in zip(model["sites"], ranges):
        kind, amount = site["kind"], site["weight"] * (low if bound == "lower" else high or 0)
        counts.totals[kind] += amount
        if kind in counts.by_pointer and site["weight"]:
            name = arguments[site["pointer"]][0] if "pointer" in site else UNTRACED
            counts.by_pointer[kind][name] = counts.by_pointer[kind].get(name, 0) + amount
    return counts
