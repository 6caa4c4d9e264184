"""What a benchmark is made of."""

import dataclasses
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass
class Case:
    """`ours` and `eager` both take `inputs`, and both allocate what they return."""

    ours: Callable[..., Any]
    eager: Callable[..., Any]
    inputs: tuple[Any, ...]
    #: The largest error allowed, relative to the largest value of the result.
    tolerance: float = 1e-4
    flops: float = 0
    #: Whether it does so little with each byte that memory is the limit.
    streaming: bool = False
    #: Gives the expected result, where `eager` computes something else.
    expected: Callable[..., Any] | None = None


#: Each takes a scale, by which it multiplies the number of rows.
CASES: dict[str, Callable[[float], Case]] = {}


def case(make: Callable[[float], Case]) -> Callable[[float], Case]:
    CASES[make.__name__] = make
    return make
