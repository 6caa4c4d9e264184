"""Summarises what a launch wrote, so that two runs of a test can be held against each other."""

from __future__ import annotations

import random
import sys
from typing import Any

_STRETCHES = 32
_MAX_ELEMENTS = 1 << 22


def seed() -> None:
    """Gives a test the same random inputs in each run."""
    random.seed(0)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(0)
    if "numpy" in sys.modules:
        generators = sys.modules["numpy"].random
        generators.seed(0)
        stock = getattr(generators.default_rng, "stock", generators.default_rng)
        generators.default_rng = lambda seed=None: stock(0 if seed is None else seed)
        generators.default_rng.stock = stock


def _copy(argument: Any) -> Any:
    try:
        import numpy as np

        if not isinstance(argument, np.ndarray):
            argument = getattr(argument, "base", argument)  # A descriptor's tensor.
        if hasattr(argument, "detach"):
            argument = argument.detach().reshape(-1)[:_MAX_ELEMENTS].cpu().double().numpy()
        if not isinstance(argument, np.ndarray):
            return None
        with np.errstate(all="ignore"):
            values = argument.reshape(-1)[:_MAX_ELEMENTS].astype(np.float64)
        return np.nan_to_num(values, nan=1e30, posinf=2e30, neginf=-2e30).clip(-1e40, 1e40)
    except Exception:  # It has no values to read, as a fake tensor has none.
        return None


def copies(arguments: Any) -> list[Any]:
    found = []
    for each in arguments:
        found += copies(each) if isinstance(each, (tuple, list)) else [_copy(each)]
    return [each for each in found if each is not None]


def _sums(values: Any) -> list[float]:
    import numpy as np

    # Weighted, so that a change of order shows.
    weighted = values * (1 + np.arange(len(values)) * 0.6180339887 % 1)
    return [float(each.sum()) for each in np.array_split(weighted, _STRETCHES)]


def summaries(before: list[Any], after: list[Any]) -> list[dict[str, Any]]:
    """For each tensor, sums over all of it and over what the launch changed."""
    return [
        {
            "whole": _sums(new),
            "changed": _sums(new * (new != old)),
            "scale": max(_sums(abs(new) * (new != old))),
        }
        for old, new in zip(before, after)
    ]
