"""One line on a terminal, while a wait is long."""

import os
import sys
import time

_QUIET_SECONDS = 2.0
#: Kernels that are tuned within this many seconds of each other make one wait.
_PAUSE_SECONDS = 1.0
_REDRAW_SECONDS = 0.1

_began = _ended = -_PAUSE_SECONDS


def _is_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # It is None, closed, or a logger that can only write.
        return False


class Progress:
    def __init__(self, kernel: str) -> None:
        self._kernel, self._drawn = kernel, 0.0

    def __enter__(self) -> "Progress":
        global _began
        if (now := time.monotonic()) > _ended + _PAUSE_SECONDS:
            _began = now
        return self

    def show(self, what: str) -> None:
        now = time.monotonic()
        if now < max(_began + _QUIET_SECONDS, self._drawn + _REDRAW_SECONDS):
            return
        if _is_terminal():
            self._drawn = now
            line = f"tune: {now - _began:.0f} s: {what} of {self._kernel}"
            # A line that wraps cannot be drawn over.
            width = os.get_terminal_size(2).columns if os.isatty(2) else 0
            print("\r\033[K" + line[: (width or 80) - 1], end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            self._drawn = 0.0
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def __exit__(self, *error: object) -> None:
        global _ended
        _ended = time.monotonic()
        self.clear()
