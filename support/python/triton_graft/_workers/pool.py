"""The program's side: starts a foreman, and reads its reports. It needs no thread."""

import contextlib
import fcntl
import json
import os
import signal
import sys
import tempfile
import weakref
from collections.abc import Sequence
from typing import IO

from . import isolation
from .foreman import CANCEL, YIELD, Foreman
from .task import Outcome, Task


def _has_ended(pid: int) -> bool:
    """It is not reaped, so its number stays its own."""
    try:
        return bool(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    except ChildProcessError:  # The program ignores SIGCHLD, or has waited for it.
        return True


def _new_log() -> IO[bytes]:
    """If the program has closed a standard stream, a file gets its number, which a copy reuses."""
    with tempfile.TemporaryFile() as file:
        return open(fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 3), "r+b")


def _stop(program: int, foreman: int, log: IO[bytes]) -> None:
    if foreman and os.getpid() == program:
        if not _has_ended(foreman):
            os.kill(foreman, CANCEL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(foreman, 0)
    log.close()


class Pool:
    """Begins the tasks at once, in their order. `limit` is in seconds, for each."""

    def __init__(self, tasks: Sequence[Task], at_once: int | None, limit: float | None) -> None:
        #: The tasks that have not been reported yet.
        self.unfinished = set(range(len(tasks)))
        #: When each task began, by `time.monotonic`.
        self.began: dict[int, float] = {}
        self._tasks, self._at_once, self._limit = tasks, at_once, limit
        self._program, self._is_yielding = os.getpid(), False
        self._start(may_stall=len(sys._current_frames()) > 1)

    def _start(self, may_stall: bool) -> None:
        tasks = {index: self._tasks[index] for index in sorted(self.unfinished)}
        self._log, self._read = _new_log(), 0
        settings = self._log.fileno(), self._at_once, self._limit, may_stall
        self._foreman = 0
        with contextlib.suppress(OSError):
            self._foreman = isolation.fork(
                lambda: Foreman(tasks, *settings).serve(self._program),
                blocked=(CANCEL, YIELD, signal.SIGCHLD),
            )
        self._stop = weakref.finalize(self, _stop, self._program, self._foreman, self._log)
        if self._is_yielding:
            self.yield_processors()

    def _is_working(self) -> bool:
        is_ours = self._foreman and self._stop.alive and os.getpid() == self._program
        return bool(is_ours) and not _has_ended(self._foreman)

    def poll(self) -> dict[int, Outcome]:
        """The tasks that have ended since the last call. It does not wait."""
        if not self.unfinished:
            return {}
        is_working, log = self._is_working(), self._log.fileno()
        news = os.pread(log, os.fstat(log).st_size - self._read, self._read)
        news = news[: news.rfind(b"\n") + 1]
        self._read += len(news)
        ended = {}
        for record in map(json.loads, news.splitlines()):
            if "began" in record:
                self.began[record["index"]] = record["began"]
            else:
                ended[record["index"]] = Outcome(**record["outcome"])
        if not is_working:
            lost = Outcome("unstarted", reason="the workers could not start, or were killed")
            ended = dict.fromkeys(self.unfinished, lost) | ended
        stalled = [index for index, outcome in ended.items() if outcome.status == "stalled"]
        ended = {index: outcome for index, outcome in ended.items() if index not in stalled}
        self.unfinished -= ended.keys()
        if stalled or not self.unfinished:
            self._stop()
        if stalled:
            # Another thread may have held a lock as the copy was made. A new copy may find it free.
            self._start(may_stall=False)
        return ended

    def yield_processors(self) -> None:
        """From now on the tasks use only processors that would be idle."""
        self._is_yielding = True
        if self._is_working():
            os.kill(self._foreman, YIELD)

    def close(self) -> None:
        """Ends the tasks that still run."""
        self.unfinished.clear()
        self._stop()
