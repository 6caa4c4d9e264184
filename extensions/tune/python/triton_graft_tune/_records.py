"""Keeps choices in Triton's cache, where later runs and other ranks find them."""

import collections
import contextlib
import dataclasses
import math
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from triton_graft import workers
from triton_graft.cache import Entry
from triton_graft.tuning import Choice, Tuning

from ._cache.entries import TUNED
from ._memory import leaves, view_of

#: A choice serves launches whose tensors are up to about 2**3 times as large or as small.
_REACH = 3
#: Below 2**16 bytes, the size makes no difference.
_SMALLEST_CLASS = 16
#: How long a choice holds that was made while memory ran out. Ranks must still agree on it.
_DOUBTFUL_SECONDS = 600


def _size_class(arguments: Mapping[str, Any]) -> int:
    views = filter(None, (view_of(value) for _, value in leaves(arguments)))
    return max(sum(view.elements.count for view in views).bit_length(), _SMALLEST_CLASS)


@dataclasses.dataclass(frozen=True)
class Record:
    """One file of the cache. It names configurations by their descriptions."""

    kernel: str
    chosen: str
    timings: Mapping[str, Sequence[float]]
    #: If a configuration hung, the limit that it ran past.
    limit: float | None = None
    expires: float | None = None

    def holds(self) -> bool:
        has_expired = self.expires is not None and time.time() > self.expires
        return not has_expired and (workers.time_limit() or math.inf) <= (self.limit or math.inf)


class Records:
    """Those that can serve one launch."""

    def __init__(self, tuning: Tuning) -> None:
        self._name, parts = tuning.name, tuning.parts()
        self._entry = Entry(repr(("tuning", sorted(parts.items()))))
        self._size = _size_class(tuning.arguments())
        self.parts = {**parts, "the size of the tensors": f"under {2**self._size:,} bytes"}
        # Two configurations may differ only in hooks that have one name.
        seen: collections.Counter[str] = collections.Counter()
        self._labels = []
        for label in map(tuning.describe, range(len(tuning.configs))):
            self._labels.append(f"{label} #{seen[label]}" if seen[label] else label)
            seen[label] += 1

    def _read(self, size: int) -> Choice | None:
        with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError):
            record = Record(**self._entry.read(f"{size}{TUNED}"))
            timings = {
                self._labels.index(label): [float(first), *map(float, rest)]
                for label, (first, *rest) in record.timings.items()
            }
            choice = Choice(self._labels.index(record.chosen), timings, is_cached=True)
            return choice if record.holds() else None
        return None

    def recall(self, unusable: Collection[int] = ()) -> Choice | None:
        """The choice that was made for the nearest size."""
        steps = sorted(range(-_REACH, _REACH + 1), key=abs)
        found = filter(None, (self._read(self._size + step) for step in steps))
        return next((each for each in found if each.config not in unusable), None)

    def publish(
        self, choice: Choice, failures: Collection[str], unusable: Collection[int] | None
    ) -> Choice:
        """Returns the choice that all are to use: this one, unless another came first.

        `failures` are the statuses of compilations. With None for `unusable`, this one is kept.
        """
        record = Record(
            self._name,
            self._labels[choice.config],
            {self._labels[index]: timing for index, timing in choice.timings.items()},
            limit=workers.time_limit() if "hung" in failures else None,
            expires=time.time() + _DOUBTFUL_SECONDS if "killed" in failures else None,
        )
        with self._entry.locked():
            if unusable is not None and (earlier := self.recall(unusable)):
                return earlier
            # A disk that is full costs the next run its time, and this one nothing.
            with contextlib.suppress(OSError):
                self._entry.write(f"{self._size}{TUNED}", dataclasses.asdict(record))
        return choice
