"""The shims for what Triton 2.0 to 3.2 had. Every supported release needs them."""

from typing import Any

from . import benchmarks, language, launches, names, promotion, sources, tuning


def install(patch: Any) -> None:
    for unit in (benchmarks, language, launches, names, promotion, sources, tuning):
        unit.install(patch)
