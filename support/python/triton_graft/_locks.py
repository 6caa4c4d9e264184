"""Locks between processes and threads. The system frees them when their holder dies.

A lock is one byte of a file that stays empty. Locks only save work here, so a file system that has
none grants them all.
"""

import contextlib
import dataclasses
import errno
import fcntl
import hashlib
import os
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ._errors import GraftError

#: Seconds after which a lock's holder is taken to be stopped, and a waiter goes on without it.
PATIENCE = 150.0
_POLL_SECONDS = 0.005

#: One descriptor for each file, since closing any would free all of this process's locks on it.
_files: dict[Path, tuple[int, set[int]]] = {}
_guard = threading.Lock()
#: The locks that have outlasted this process's patience. It waits no more, until it gets them.
_stuck: set["Lock"] = set()


def _forget_parents_locks() -> None:
    global _guard
    _guard = threading.Lock()
    while _files:
        os.close(_files.popitem()[1][0])


os.register_at_fork(after_in_child=_forget_parents_locks)


def private_folder() -> Path:
    """A temporary folder that this user's processes share, and that nobody else can write to."""
    folder = Path(tempfile.gettempdir(), f"graft-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise GraftError(f"{folder} is not a private folder of yours; remove it, or set TMPDIR")
    return folder


@dataclasses.dataclass(frozen=True)
class Lock:
    file: Path
    name: str

    @classmethod
    def of_machine(cls, name: str) -> "Lock":
        return cls(private_folder() / "turns", name)

    @property
    def _offset(self) -> int:
        return int.from_bytes(hashlib.sha256(self.name.encode()).digest()[:7], "little")

    def try_acquire(self) -> bool:
        with _guard:
            if self.file not in _files:
                try:
                    _files[self.file] = os.open(self.file, os.O_RDWR | os.O_CREAT, 0o666), set()
                except OSError:
                    return True
            descriptor, held = _files[self.file]
            if self._offset in held:
                return False
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._offset)
            except OSError as error:
                if error.errno in (errno.EACCES, errno.EAGAIN):
                    self._close_if_unused()
                    return False
            held.add(self._offset)
            return True

    def release(self) -> None:
        with _guard:
            descriptor, held = _files.get(self.file, (-1, set()))
            if self._offset in held:
                held.remove(self._offset)
                with contextlib.suppress(OSError):
                    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, self._offset)
                self._close_if_unused()

    def _close_if_unused(self) -> None:
        if not _files[self.file][1]:
            os.close(_files.pop(self.file)[0])

    @contextlib.contextmanager
    def held(self, on_wait: Callable[[bool], object] = bool) -> Iterator[None]:
        """`on_wait` is told when a wait begins and ends."""
        deadline = time.monotonic() + PATIENCE
        if not (is_mine := self.try_acquire()) and self not in _stuck:
            on_wait(True)
            while not (is_mine := self.try_acquire()) and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
            on_wait(False)
        (_stuck.discard if is_mine else _stuck.add)(self)
        try:
            yield
        finally:
            if is_mine:
                self.release()
