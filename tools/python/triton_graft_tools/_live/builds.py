"""Holds the results of two builds of a kernel against each other, with no CPU to go by."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._check.lanes import GROSS, differing, grossly_differing, summarize_exactly
from .._portable.trace import Record
from .memory import Excerpt, Pages

#: A rounding that flips a comparison or an index changes few elements, but by much.
_RARE = 1e-3


@np.errstate(all="ignore")
def compare_builds(
    launch: Record, pages: Pages, expected: Sequence[Any], actual: Sequence[Any], rounds: bool
) -> Record:
    """The `verdict` is "consistent", or as `Sample.judge_result` gives it, but never "right"."""
    excerpt = Excerpt(launch, pages)
    expected, actual = ([rows.ravel() for rows in each] for each in (expected, actual))
    found = (grossly_differing if rounds else differing)(excerpt.launch, expected, actual)
    if not found:
        return {"verdict": "consistent"}
    sizes = (len(dataclasses.replace(it, indices=None).bits(expected)) for it in found)
    if rounds and all(len(it.indices) < _RARE * size for it, size in zip(found, sizes)):
        reason = "a conservative build differs in a few elements, which rounding may explain"
        return {"verdict": "unjudged", "reason": reason}
    values = [each.values(expected) for each in found]
    result = summarize_exactly(found, expected, actual)
    bounds = [x.bounds(expected, it, GROSS * rounds * np.abs(it)) for x, it in zip(found, values)]
    return excerpt.in_whole(result, bounds)
