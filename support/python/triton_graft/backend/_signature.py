"""A kernel's parameters, as a launcher sees them."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class Parameter:
    """One argument of a launch.

    `type` is Triton's spelling ("*fp32", "i64", "tensordesc<fp16[64, 64]>"), or "constexpr" for
    a value that was compiled in, or "tuple" for one that has `items`.
    """

    name: str
    type: str
    items: tuple["Parameter", ...] = ()


def parameters_of(source: Any) -> tuple[Parameter, ...]:
    constants = getattr(source, "constants", {})
    names = source.fn.arg_names if hasattr(source, "fn") else list(source.signature)

    def describe(name: str, path: tuple[int, ...], spelling: Any) -> Parameter:
        if path in constants:
            return Parameter(name, "constexpr")
        if not isinstance(spelling, tuple):
            return Parameter(name, spelling)
        items = (describe(f"{name}[{i}]", (*path, i), item) for i, item in enumerate(spelling))
        return Parameter(name, "tuple", tuple(items))

    return tuple(
        describe(str(name), (names.index(name),), spelling)
        for name, spelling in source.signature.items()
    )


def run_time_values(parameters: Sequence[Parameter], values: Sequence[Any]) -> Iterator[Any]:
    """Flattens tuples and drops what was compiled in."""
    for parameter, value in zip(parameters, values, strict=True):
        if parameter.type == "tuple":
            yield from run_time_values(parameter.items, value)
        elif parameter.type != "constexpr":
            yield value
