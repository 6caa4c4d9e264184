"""Warns once for each old API, at the line that used it, and at each line with an old meaning."""

import sys
import warnings
from collections.abc import Iterator
from types import FrameType

import triton

from triton_graft.language import current_builder

from ._break import Break, Meaning

_INTERNAL = {"triton", "triton_graft", "triton_graft_compat", "triton_graft_cpu", "importlib"}
_warned: set[object] = set()


class CompatWarning(FutureWarning):
    """Code uses an API that this Triton no longer has, and a shim stood in for it."""


def frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def user_line() -> tuple[str, int]:
    if builder := current_builder():
        return builder.lines[0]
    for frame in frames():
        if package_of(frame) not in _INTERNAL:
            return frame.f_code.co_filename, frame.f_lineno
    return "<unknown>", 0


def message(what: str, change: Break) -> str:
    if isinstance(change, Meaning):
        return (
            f"{what} changed its meaning in Triton {change.since}, and compat keeps the old one: "
            f"{change.advice}"
        )
    return f"{what} is not supported by Triton {triton.__version__}: {change.advice}"


def warn(what: str, change: Break, line: tuple[str, int] | None = None) -> None:
    # Nothing else shows where a meaning was taken back, so each such line is named.
    key = (what, line or user_line()) if isinstance(change, Meaning) else what
    if key not in _warned:
        warnings.warn_explicit(message(what, change), CompatWarning, *(line or user_line()))
        _warned.add(key)


def forget() -> None:
    _warned.clear()
