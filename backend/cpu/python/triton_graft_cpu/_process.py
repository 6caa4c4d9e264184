"""Tells the launcher what happened to this process before it loaded."""

from pathlib import Path

from triton_graft import system

from . import _launcher

# Linux's PF_FORKNOEXEC, in the ninth field of /proc/PID/stat. The second, in brackets, is any text.
_FORKED_WITHOUT_EXEC = 0x40


def _was_forked() -> bool:
    """If so, PyTorch's OpenMP runtime may wait for threads that only the parent has."""
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return True
    return bool(int(fields[6]) & _FORKED_WITHOUT_EXEC)


def describe() -> None:
    _launcher.describe_process(system.cpu_quota() or 0, _was_forked())
