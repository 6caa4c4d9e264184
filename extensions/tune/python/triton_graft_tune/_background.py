"""The compilations that go on while the program runs."""

import os
import threading
import time
import weakref

from ._field import Compiling
from ._progress import Progress

POLL_SECONDS = 0.002

_compilings: "weakref.WeakSet[Compiling]" = weakref.WeakSet()
_lock = threading.Lock()


def _forget_parents_lock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_forget_parents_lock)


def leave(compiling: Compiling) -> None:
    compiling.yield_processors()
    with _lock:
        _compilings.add(compiling)


def count_unfinished(compiling: Compiling | None = None) -> int:
    """Of one launch, or of all."""
    with _lock:
        wanted = [compiling] if compiling else list(_compilings)
        for each in wanted:
            each.poll()
        return sum(len(each.unfinished) for each in wanted)


def wait(compiling: Compiling | None = None) -> None:
    with Progress("background tuning") as progress:
        while count := count_unfinished(compiling):
            progress.show(f"compiling {count} more configurations")
            time.sleep(POLL_SECONDS)
