"""Applies the extensions' patchers.

Patches hold for the whole process, so a switch can take them from under a compilation in another
thread. The switch does not wait. The compilation notices, and starts again with the lock held.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from . import _snapshot
from ._patch import Patch
from ._snapshot import Patcher, Snapshot

#: Held for any change to the extensions or their patches.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)

#: A stack, since one patch may wrap another.
_applied: list[tuple[tuple[Patcher, str], Patch]] = []
_changes = 0


def _in_place() -> tuple[tuple[Patcher, str], ...]:
    return tuple(patcher for patcher, _ in _applied)


def apply(snapshot: Snapshot | None = None) -> None:
    """Puts a snapshot's patches in place; by default the latest's, which a patcher may change."""
    global _changes
    with lock:
        while (wanted := snapshot or _snapshot.latest).patchers != _in_place():
            _changes += 1
            if _in_place() != wanted.patchers[: len(_applied)]:
                _applied.pop()[1]._revert()
                continue
            entry = patcher, patch = wanted.patchers[len(_applied)], Patch()
            _applied.append(entry)
            try:
                with _snapshot.setting(_snapshot.pinned, wanted):
                    patcher[0](patch)
            except BaseException:
                while entry in _applied:
                    _applied.pop()[1]._revert()
                raise


@contextlib.contextmanager
def exclusively(snapshot: Snapshot) -> Iterator[None]:
    """Has the snapshot's patches in place, and keeps other threads from changing them."""
    with lock:
        try:
            apply(snapshot)
            yield
        finally:
            apply()


@contextlib.contextmanager
def relying_on(snapshot: Snapshot, *, insist: bool) -> Iterator[Callable[[], bool]]:
    """Has the snapshot's patches in place. The function tells whether they have stayed so.

    They always do with `insist`.
    """
    with lock:
        changes, needs_lock = _changes, insist or snapshot.patchers != _in_place()
    if not needs_lock:
        yield lambda: _changes == changes
        return

    def put_back() -> bool:
        apply(snapshot)  # The compilation's own hooks may have switched something.
        return True

    with exclusively(snapshot):
        yield put_back
