"""Finds the fastest of some kernels with few launches, by dropping those that are clearly slower.

Rivals are always launched in turns, so that a change of clock or load falls on all alike.
"""

import math
from collections.abc import Callable, Sequence
from statistics import median

#: Launches these entrants in this order, and returns the milliseconds of each.
Timer = Callable[[Sequence[int]], Sequence[float]]

#: A newcomer is out if even its best launch takes this many times as long as the leader's median.
_CLEARLY_SLOWER = 1.15
#: Of a kernel that takes more milliseconds than this, one launch tells as much as three of another.
_LONG = 10.0
#: No stall explains a long launch that takes this many times as long as the leader's.
_HOPELESS = 5
#: Two that are this close are as good as each other.
_TIE = 1.005
#: The final gives no entrant more launches or milliseconds. Triton gives every one 100 ms.
_MOST_LAUNCHES, _MOST_MILLISECONDS = 128, 100.0


def _bounds(times: Sequence[float]) -> tuple[float, float]:
    """The true median lies between these about 19 times in 20, for any distribution."""
    ordered = sorted(times)
    outside = max(math.floor(len(times) / 2 - math.sqrt(len(times))), 0)
    return ordered[outside], ordered[-1 - outside]


class Race:
    def __init__(self, timer: Timer) -> None:
        self._timer = timer
        #: The latest launches of each entrant.
        self.times: dict[int, list[float]] = {}
        self.launches = 0
        #: The leader comes first.
        self._running: list[int] = []

    def _in_turns(self, entrants: Sequence[int], rounds: int) -> dict[int, list[float]]:
        order = [it for turn in range(rounds) for it in entrants[:: -1 if turn % 2 else 1]]
        found: dict[int, list[float]] = {each: [] for each in entrants}
        for entrant, time in zip(order, self._timer(order), strict=True):
            found[entrant].append(time)
        self.launches += len(order)
        return found

    def enter(self, entrant: int) -> None:
        """Holds a newcomer against the leader."""
        known = [median(self.times[each]) for each in self._running[:1]]
        (first,) = self._in_turns([entrant], 1)[entrant]
        if known and first > _LONG and first > _HOPELESS * known[0]:
            self.times[entrant] = [first]
            return
        found = self._in_turns([entrant, *self._running[:1]], 1 if first > _LONG else 3)
        found[entrant].append(first)
        self.times.update(found)
        pace = median(found[self._running[0]]) if known else math.inf
        if min(found[entrant]) <= _CLEARLY_SLOWER * pace:
            self._running.insert(
                0 if median(found[entrant]) < pace else len(self._running), entrant
            )

    def finish(self) -> int:
        """The winner."""
        running, count = self._running, 0
        rounds = 3 if median(self.times[running[0]]) > _LONG else 5
        while len(running) > 1:
            for entrant, times in self._in_turns(running, rounds).items():
                self.times[entrant] = times + (self.times[entrant] if count else [])
            count += rounds
            leader, *others = sorted(running, key=lambda each: median(self.times[each]))
            pace = _bounds(self.times[leader])[1]
            running = [leader, *(it for it in others if _bounds(self.times[it])[0] * _TIE < pace)]
            affordable = _MOST_MILLISECONDS // max(median(self.times[leader]), 1e-6)
            rounds = int(min(count, min(_MOST_LAUNCHES, affordable) - count))
            if rounds <= 0:
                break
        return running[0]

    def quantiles(self) -> dict[int, list[float]]:
        """The median, the 20th and the 80th percentile of each entrant, as Triton reports them."""
        ordered = {entrant: sorted(times) for entrant, times in self.times.items()}
        return {
            entrant: [median(it), *(it[round(share * (len(it) - 1))] for share in (0.2, 0.8))]
            for entrant, it in ordered.items()
        }
