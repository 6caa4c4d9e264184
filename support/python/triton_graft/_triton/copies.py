"""A copy of this process that the program talks to, for work that must not touch the program."""

import contextlib
import ctypes
import functools
import mmap
import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import time
import warnings
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from .._errors import GraftError
from .._keys.digest import digest_file, digest_package
from .._model import job as jobs
from .._model import snapshot as snapshots
from .._paths import HOST, PACKAGE
from .._pipeline import observers
from .._workers import isolation
from . import gates, launch_sites, orders

_PR_SET_PDEATHSIG, _MFD_CLOEXEC = 1, 1
_TICK_SECONDS = 0.02

_libc = ctypes.CDLL(None)


class CopyFailed(GraftError):
    """A call gave no result. `may_pass` if the cause may be gone at another time."""

    def __init__(self, reason: str, may_pass: bool = False) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def _file_in_memory() -> IO[bytes]:
    """Not every build of Python has `os.memfd_create`."""
    if (descriptor := _libc.memfd_create(b"graft", _MFD_CLOEXEC)) < 0:
        return tempfile.TemporaryFile()
    return open(descriptor, "r+b")


class _Mailbox:
    """Holds one message, in memory. A writer never waits, so a dead reader cannot hold it up."""

    def __init__(self, bell: Path) -> None:
        self._path, self._content = bell, _file_in_memory()
        os.mkfifo(bell, 0o600)
        self.connect()

    def connect(self) -> None:
        """A copy must, since it lets go of the pipes that it inherits."""
        self._bell = open(self._path, "r+b", buffering=0)  # noqa: SIM115

    def send(self, message: object) -> None:
        # Each end has a buffer of its own, but they share the file's position.
        with open(self._content.fileno(), "wb", closefd=False) as file:
            file.seek(0)
            pickle.dump(message, file, pickle.HIGHEST_PROTOCOL)
        self._bell.write(b".")

    def has_message(self, seconds: float | None = 0) -> bool:
        bells = select.poll()
        bells.register(self._bell, select.POLLIN)
        return bool(bells.poll(seconds and 1000 * seconds))

    def receive(self) -> Any:
        self._bell.read(1)
        with open(self._content.fileno(), "r+b", closefd=False) as file:
            file.seek(0)
            message = pickle.load(file)
            file.truncate(0)
        return message

    def close(self) -> None:
        self._bell.close()
        self._content.close()


def _resident_bytes(pid: int) -> int:
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    return 0


def _take_digests() -> None:
    """Any key with an extension in it needs these, and each copy would take them anew."""
    digest_file(HOST)
    digest_package(PACKAGE)


def _end(program: int, pid: int, folder: tempfile.TemporaryDirectory[str]) -> None:
    if os.getpid() == program:
        for kill in os.killpg, os.kill:  # It may not have made its group yet.
            with contextlib.suppress(ProcessLookupError):
                kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
        folder.cleanup()


class Copy:
    """Calls `make(folder)` in a copy of this process, and then the methods of what that returns.

    The copy has the program's kernels, extensions and memory, and can compile, but it cannot use a
    GPU. It may switch extensions and drivers as it likes. `folder` is its own, and goes with it.
    Arguments and results are pickled. It is ended if it grows by more than `most_bytes`.
    """

    def __init__(self, make: Callable[[Path], Any], most_bytes: int = sys.maxsize) -> None:
        _take_digests()
        target, program = orders.present_target(), os.getpid()
        try:
            folder = tempfile.TemporaryDirectory(prefix="graft-", ignore_cleanup_errors=True)
            self._requests, self._replies = (_Mailbox(Path(folder.name, it)) for it in "ab")
            self._most_bytes = _resident_bytes(program) + most_bytes
            self._pid = isolation.fork(
                lambda: self._serve(make, Path(folder.name), target, program), blocked=()
            )
        except OSError as error:
            raise CopyFailed(f"no process could start: {error}", may_pass=True) from None
        self._end = weakref.finalize(self, _end, program, self._pid, folder)

    def _serve(self, make: Callable[[Path], Any], folder: Path, target: Any, program: int) -> None:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        orders.leave_the_program(target)
        observers.on_step.clear()
        launch_sites.set_callbacks(())
        for variable in jobs.requested, jobs.running, snapshots.pinned:
            variable.set(None)
        warnings.simplefilter("ignore")
        tempfile.tempdir = str(folder)
        self._requests.connect()
        self._replies.connect()
        if os.getppid() == program:
            self._answer(functools.cache(lambda: make(folder)))
        shutil.rmtree(folder, ignore_errors=True)

    def _answer(self, subject: Callable[[], Any]) -> None:
        patience = None
        while self._requests.has_message(patience):
            method, arguments = self._requests.receive()
            patience = None if method else arguments[0]
            try:
                result = method and gates.run_unexamined(getattr(subject(), method), *arguments)
                self._replies.send((True, result))
            except orders.NeedsDevice:
                self._replies.send((False, "the kernel's Python asks the GPU something"))
            except Exception as error:
                self._replies.send((False, f"{type(error).__name__}: {error}"))

    def begin(self, method: str, *arguments: Any) -> None:
        """Starts a call, whose result `finish` gives."""
        self._requests.send((method, arguments))

    def _ending(self) -> CopyFailed | None:
        try:
            status = os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:  # The program ignores SIGCHLD.
            return CopyFailed("its process ended")
        if status is None:
            return None
        if status.si_code == os.CLD_EXITED:
            return CopyFailed(f"its process exited with status {status.si_status}")
        name = signal.Signals(status.si_status).name
        return CopyFailed(f"its process ended with {name}", may_pass=name == "SIGKILL")

    @property
    def is_alive(self) -> bool:
        """False in any process but the one that made it."""
        return self._end.alive and not self._ending()

    def finish(self, seconds: float | None = None) -> Any:
        """Raises `CopyFailed` if the call raises, crashes, or passes a limit."""
        deadline = time.monotonic() + (seconds or float("inf"))
        while not self._replies.has_message(_TICK_SECONDS):
            if (ending := self._ending()) and not self._replies.has_message():
                raise ending
            if time.monotonic() > deadline:
                raise CopyFailed(f"it took more than {seconds:g} s")
            if _resident_bytes(self._pid) > self._most_bytes:
                raise CopyFailed("it needs too much memory")
        has_result, result = self._replies.receive()
        if not has_result:
            raise CopyFailed(result)
        return result

    def rest(self, seconds: float) -> None:
        """Has the copy end by itself, unless another call begins within this time."""
        self.begin("", seconds)
        self.finish()

    def close(self) -> None:
        """Ends the copy, whatever it is doing."""
        self._end()
        self._requests.close()
        self._replies.close()
