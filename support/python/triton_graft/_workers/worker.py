"""One task in a process of its own, as the foreman sees it and from inside."""

import contextlib
import ctypes
import dataclasses
import json
import mmap
import os
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NoReturn

from .task import Outcome, Task

_PR_SET_PDEATHSIG = 1
#: Of each stream. A crash prints the whole module.
_KEPT_BYTES = 1 << 20

#: In a worker, a byte that the foreman reads: whether it only waits for another process.
_waiting: mmap.mmap | None = None


def is_worker() -> bool:
    return _waiting is not None


def note_waiting(is_waiting: bool) -> None:
    """While a worker waits, its time does not count, and another may use its processor."""
    if _waiting is not None:
        _waiting[0] = is_waiting


def _perform(task: Task) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        try:
            result = {"status": "done", "value": task.function()}
        except Exception as error:
            kinds = [kind.__name__ for kind in type(error).__mro__]
            cause = f"\n{error.__cause__}" if error.__cause__ else ""
            result = {"status": "raised", "value": kinds, "reason": f"{kinds[0]}: {error}{cause}"}
    found = [(it.category.__name__, str(it.message), it.filename, it.lineno) for it in caught]
    return {**result, "warnings": found}


def _group(leader: int) -> Iterator[list[str]]:
    """The fields of /proc/PID/stat, from the state on, of each process in a group."""
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = file.read_text(errors="replace").rpartition(")")[2].split()
            if fields and int(fields[2]) == leader:
                yield fields


def _text(file: IO[bytes]) -> str:
    with file:
        file.seek(0)
        return file.read(_KEPT_BYTES).decode(errors="replace")


class Worker:
    def __init__(self, task: Task) -> None:
        self._flag = mmap.mmap(-1, 1)
        self._result, self._output, self._errors = (tempfile.TemporaryFile() for _ in range(3))  # noqa: SIM115
        #: When it last was seen to wait for another process, or else when it began.
        self.since = time.monotonic()
        foreman = os.getpid()
        self.pid = os.fork()
        if not self.pid:
            self._live(task, foreman)
        # Both do it, since either may run first. The group has ptxas and the host too.
        with contextlib.suppress(OSError):
            os.setpgid(self.pid, self.pid)

    def _live(self, task: Task, foreman: int) -> NoReturn:
        global _waiting
        try:
            _waiting = self._flag
            os.setpgid(0, 0)
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            with contextlib.suppress(OSError):
                # When memory runs out, the system is to take a worker and not the program.
                Path("/proc/self/oom_score_adj").write_text("1000")
            os.dup2(self._output.fileno(), 1)
            os.dup2(self._errors.fileno(), 2)
            if os.getppid() == foreman:
                self._result.write(json.dumps(_perform(task)).encode())
                for file in (self._result, sys.stdout, sys.stderr):
                    file.flush()
        finally:
            os._exit(0)

    @property
    def is_waiting(self) -> bool:
        return bool(self._flag[0])

    def activity(self) -> tuple[float, bool]:
        """The processor time that it and its programs have used, and whether one wants more."""
        group = list(_group(self.pid))
        ticks = sum(int(each) for fields in group for each in fields[11:15])
        return ticks / os.sysconf("SC_CLK_TCK"), any(fields[0] in "RD" for fields in group)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)

    def outcome(self) -> Outcome | None:
        """None while it runs."""
        now = time.monotonic()
        if self.is_waiting:
            self.since = now
        if not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            return None
        self.kill()  # What it has started. Until it is reaped, no other group has its number.
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self._result.seek(0)
        with self._result:
            text = self._result.read()
        if code == 0 and text:
            outcome = Outcome(**json.loads(text))
        elif code == -signal.SIGKILL:
            outcome = Outcome("killed", reason="its process was killed, as for want of memory")
        elif code < 0:
            outcome = Outcome("crashed", reason=f"it crashed with {signal.Signals(-code).name}")
        else:
            outcome = Outcome("crashed", reason=f"its process exited with status {code}")
        output, errors = _text(self._output), _text(self._errors)
        return dataclasses.replace(outcome, seconds=now - self.since, output=output, errors=errors)
