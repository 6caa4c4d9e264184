"""What `graft check` judges by, for a launch that a running program is about to make.

Importing this module switches nothing on. `station` and `builder` do, so they are for a
`triton_graft.workers.Copy`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._check.variants import best_first, blame, describe
from ._check.wording import describe_difference
from ._live.builds import compare_builds
from ._live.memory import Memory, Pages, Span, Tensor
from ._live.reproducer import write_reproducer
from ._live.subject import Subject
from ._portable.trace import Record
from ._record.memory import is_capturing
from ._record.source import Unsupported

__all__ = [
    "Memory",
    "Pages",
    "Record",
    "Span",
    "Subject",
    "Tensor",
    "Unsupported",
    "best_first",
    "blame",
    "builder",
    "compare_builds",
    "describe",
    "describe_difference",
    "is_capturing",
    "station",
    "write_reproducer",
]


def station(subjects: Mapping[str, Subject], folder: Path) -> Any:
    """Holds launches of these kernels against the CPU: see `_live.station.Station`."""
    from ._live.station import Station

    return Station(folder, subjects)


def builder(subject: Subject, folder: Path) -> Any:
    """Compiles variants of a kernel: see `_live.builder.Builder`."""
    from ._live.builder import Builder

    return Builder(subject)
