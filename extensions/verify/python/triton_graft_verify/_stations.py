"""The copies of the process in which the CPU runs. One serves all the kernels of a graph."""

import contextlib
import functools
import time
from collections.abc import Iterator

from triton_graft import workers
from triton_graft.launches import FirstLaunch
from triton_graft_tools import judging
from triton_graft_tools.judging import Subject

from . import _verdicts

_MOST_GROWTH_BYTES = 2 << 30
_MOST_UPCOMING = 128
#: A copy waits this long for the next kernel, and is given one only while this much is left.
_IDLE_SECONDS, _SPARE_SECONDS = 10, 2


class Station:
    def __init__(self, launch: FirstLaunch, subject: Subject) -> None:
        subjects = {launch.key: subject}
        for each in launch.upcoming()[:_MOST_UPCOMING]:
            if not _verdicts.stored(each.key):
                with contextlib.suppress(Exception):  # Its own launch will tell.
                    subjects[each.key] = Subject(each)
        self.keys, self.idle_since = set(subjects), time.monotonic()
        make = functools.partial(judging.station, subjects)
        self.copy = workers.Copy(make, _MOST_GROWTH_BYTES)
        #: Whether a call has been begun, and has not given its result.
        self.is_busy = False

    def rest(self) -> bool:
        """False if it has ended."""
        try:
            self.copy.rest(_IDLE_SECONDS)
        except workers.CopyFailed:
            return False
        self.idle_since = time.monotonic()
        return True

    def can_serve(self, launch: FirstLaunch) -> bool:
        is_fresh = time.monotonic() - self.idle_since < _IDLE_SECONDS - _SPARE_SECONDS
        return launch.key in self.keys and is_fresh and self.copy.is_alive


#: At most one, but for the moment when two threads put theirs back.
_idle: list[Station] = []


def _take_idle() -> Iterator[Station]:
    with contextlib.suppress(IndexError):
        while True:
            yield _idle.pop()


@contextlib.contextmanager
def station_for(launch: FirstLaunch, subject: Subject) -> Iterator[Station]:
    station = None
    for each in _take_idle():
        if not station and each.can_serve(launch):
            station = each
        else:
            each.copy.close()
    station = station or Station(launch, subject)
    try:
        yield station
    finally:
        is_needed = any(each.key in station.keys for each in launch.upcoming())
        if is_needed and not station.is_busy and station.rest():
            _idle.append(station)
        else:
            station.copy.close()
