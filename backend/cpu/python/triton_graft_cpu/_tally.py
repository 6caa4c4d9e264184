"""What a test runner must know of launches: those of child processes, and those that failed."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from typing import Any

from triton_graft import Patch

from . import _launcher
from ._errors import KernelError

#: Names a file to which each launch of a child process adds a byte.
_VARIABLE = "GRAFT_CPU_LAUNCH_TALLY"
#: The one that this process or an ancestor by fork has started.
_started: dict[str, "Tally"] = {}


class Tally:
    """Covers the kernels that are loaded from now until `patch` is undone."""

    def __init__(self, patch: Patch) -> None:
        self.process = os.getpid()
        self.errors: list[KernelError] = []
        self._descriptor, path = tempfile.mkstemp(prefix="graft-launches-")
        patch.on_undo(lambda: os.close(self._descriptor))
        patch.on_undo(lambda: os.unlink(path))
        patch.item(os.environ, _VARIABLE, path)
        patch.item(_started, _VARIABLE, self)

    def count(self) -> int:
        return _launcher.launch_count() + os.fstat(self._descriptor).st_size


def _tell_parent(path: str) -> None:
    # A child may outlive the run.
    with contextlib.suppress(OSError), open(path, "ab", opener=_open_existing) as file:
        file.write(b".")


def _open_existing(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def counting(launch: Callable[..., None]) -> Callable[..., None]:
    if not (path := os.environ.get(_VARIABLE)):
        return launch

    def launch_and_count(*arguments: Any) -> None:
        tally, before = _started.get(_VARIABLE), _launcher.launch_count()
        try:
            launch(*arguments)
        except KernelError as error:
            if tally:
                tally.errors.append(error)
            raise
        finally:
            if not (tally and tally.process == os.getpid()) and _launcher.launch_count() > before:
                _tell_parent(path)

    return launch_and_count
