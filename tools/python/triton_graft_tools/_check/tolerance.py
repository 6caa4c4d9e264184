"""Decides, from noisy runs, which differences a kernel's own rounding explains."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._portable.trace import Record
from .lanes import Lanes, partition

#: A difference passes if it is within this many times the largest that the noise has caused.
_MARGIN = 3.0
#: A tolerance over this share of a float's size would excuse too much.
_WIDEST = 0.1
#: What is under this share of every input's size is as good as zero.
_NEGLIGIBLE = 2.0**-12
#: A run that comes within this share of a value has reproduced it.
_CLOSE = 2.0**-10
#: Fewer finite runs than this say too little of the noise to convict.
_ENOUGH_RUNS = 4
#: Lanes this far outside their tolerance will not come inside it with more runs.
_HOPELESS = 16.0
#: Lanes within this many tolerances may show a gap in the model of rounding.
_MARGINAL = 3.0
_SAMPLE_SIZE = 1 << 16


def distance(one: Any, other: Any) -> Any:
    alike = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(alike, 0, np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf))


def _typical_size(lanes: Lanes, indices: Any, contents: Sequence[Any]) -> float:
    sample = dataclasses.replace(lanes, indices=indices[:: len(indices) // _SAMPLE_SIZE + 1])
    sizes = np.abs(sample.values(contents))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.quantile(sizes, 0.9, method="lower")) if len(sizes) else 0.0


def _written(lanes: Lanes, before: Sequence[Any], after: Sequence[Any]) -> Any:
    whole = dataclasses.replace(lanes, indices=None)
    return np.flatnonzero(whole.bits(before) != whole.bits(after))


def negligible(launch: Record, before: Sequence[Any], after: Sequence[Any]) -> float:
    """For an output that cancels throughout, as the gradient of a bias on attention's keys does."""
    sizes = [
        _typical_size(lanes, np.flatnonzero(lanes.bits(before)), before)
        for lanes in partition(launch, before)
        if lanes.is_float and not len(_written(lanes, before, after))
    ]
    return _NEGLIGIBLE * min(filter(None, sizes), default=0.0)


class Suspects:
    """Lanes that differ from the reference, and what the noisy runs have given for each so far."""

    def __init__(
        self,
        lanes: Lanes,
        before: Sequence[Any],
        expected: Sequence[Any],
        actual: Sequence[Any],
        inexact: bool,
        negligible: float,
    ) -> None:
        self.lanes, self._inexact = lanes, inexact
        #: A sum that cancels is measured against the rest of what the launch wrote there.
        typical = _typical_size(lanes, _written(lanes, before, expected), expected)
        self._always_narrow = max(_WIDEST * typical, negligible) * lanes.is_float
        self.expected, self.actual = lanes.values(expected), lanes.values(actual)
        #: The expected value or, if that is not finite, the first run's that is.
        self._centre = self.expected
        self._spread = np.zeros_like(self.expected)
        self._finite_runs = np.zeros(len(self), np.uint8)
        self._reproductions = np.zeros(len(self), np.uint8)
        #: Whether the noise has moved the lane to or from a value that is not finite.
        self._unbounded = np.zeros(len(self), bool)
        #: Whether it depends on what a masked load leaves undefined.
        self.undefined = np.zeros(len(self), bool)

    def __len__(self) -> int:
        return len(self.lanes.indices)

    def keep(self, which: Any) -> None:
        self.lanes.indices = self.lanes.indices[which]
        for name, each in list(vars(self).items()):
            if isinstance(each, np.ndarray):
                setattr(self, name, each[which])

    def observe(self, run: Sequence[Any]) -> None:
        """Takes in a noisy run, and forgets the lanes that are then explained."""
        values = self.lanes.values(run)
        finite = np.isfinite(values)
        self._centre = np.where(finite & ~np.isfinite(self._centre), values, self._centre)
        self._spread = np.maximum(self._spread, np.where(finite, np.abs(values - self._centre), 0))
        self._finite_runs += finite
        self._unbounded |= np.isinf(distance(values, self.expected))
        size = np.where(np.isfinite(self.actual), np.abs(self.actual), 0)
        close = self.lanes.is_float * _CLOSE * size + self.lanes.last_place(size)
        self._reproductions += distance(values, self.actual) <= close
        self.keep(~self._right())

    @property
    def tolerance(self) -> Any:
        return _MARGIN * self._spread + self._inexact * self.lanes.last_place(self._centre)

    def _widest(self) -> Any:
        share = _WIDEST if self.lanes.is_float else _CLOSE
        widest = np.maximum(share * np.abs(self._centre), self._always_narrow)
        return widest + self.lanes.last_place(self._centre)

    def _right(self) -> Any:
        difference = distance(self.actual, self.expected)
        # A comparison that flips makes a large difference, but the same one each time. Among
        # scattered floats, a single run may come close by chance.
        reproduced = self._reproductions > int(self.lanes.is_float)
        is_narrow = difference <= self._widest()
        return np.isfinite(difference) & (difference <= self.tolerance) & (is_narrow | reproduced)

    def wrong(self) -> Any:
        """The other lanes cannot be judged."""
        outside = distance(self.actual, self._centre) > self.tolerance
        if_finite = outside & (~self._unbounded | (self._finite_runs >= _ENOUGH_RUNS))
        otherwise = ~self._unbounded & ~(self.tolerance > self._widest())
        return np.where(np.isfinite(self.actual), if_finite, otherwise) & ~self.undefined

    def count_hopeless(self) -> int:
        is_far = distance(self.actual, self._centre) > _HOPELESS * self.tolerance
        return int((self.wrong() & is_far).sum())

    def is_marginal(self) -> bool:
        """Whether all are floats that only just miss their tolerance."""
        is_near = distance(self.actual, self._centre) <= _MARGINAL * self.tolerance
        return self.lanes.is_float and bool(is_near.all())

    def describe_doubt(self) -> str:
        name, offset = self.lanes.locate(int(self.lanes.indices[0]))
        effect = f"can move it by {float(self._spread[0]):.3g}"
        if self._unbounded[0]:
            effect = "decides whether it is finite"
        return (
            f"{len(self)} of the elements of {name} differ and are too ill-conditioned to judge; "
            f"offset {offset} holds {float(self.actual[0]):.6g} for {float(self.expected[0]):.6g}, "
            f"and rounding alone {effect}"
        )

    def bounds(self, contents: Sequence[Any]) -> Record:
        return self.lanes.bounds(contents, self._centre, self.tolerance)
