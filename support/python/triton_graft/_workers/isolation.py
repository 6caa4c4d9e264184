"""Forks the program, and cuts the copy loose from all that the original is doing."""

import contextlib
import faulthandler
import gc
import os
import resource
import signal
import stat
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

#: Freeing one would write what the program has buffered a second time.
_programs_streams: list[Any] = []


def _let_go_of_connections() -> None:
    """A pipe, a socket or a GPU is not to stay open, or be written to, because of the copy.

    Each number stays taken, since objects of the program's still own them.
    """
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nothing, standard)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            is_connection = not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode)
            # Those of major number 1 are /dev/urandom and its kin.
            if is_connection and os.major(status.st_rdev) != 1:
                os.dup2(nothing, descriptor, inheritable=False)


def _isolate() -> None:
    gc.freeze()  # The program's garbage may own GPU memory, or delete a file as it goes.
    sys.settrace(None)
    sys.setprofile(None)
    faulthandler.disable()
    os.setpgid(0, 0)  # Ctrl-C is for the program, which then ends the copy.
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)) or number == signal.SIGCHLD:
            signal.signal(number, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _let_go_of_connections()
    _programs_streams.extend((sys.stdout, sys.stderr))
    sys.stdout, sys.stderr = (
        open(number, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
        for number in (1, 2)
    )


def fork(main: Callable[[], object], blocked: Iterable[int]) -> int:
    """Runs `main` in a copy that has these signals blocked. Returns the copy's process id."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {*blocked, signal.SIGINT})
    collects, pid = gc.isenabled(), -1
    gc.disable()
    try:
        # Python and some libraries warn of a fork among threads. The copy needs none of theirs.
        # Triton's front end on another thread may restore this filter later, so it is narrow.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"(?s).*\bfork")
            pid = os.fork()
        if pid == 0:
            _isolate()
            gc.enable()
            main()
        return pid
    finally:
        if pid == 0:
            os._exit(0)
        if collects:
            gc.enable()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
