"""Describes an exception, with what its printed traceback would leave out."""

from __future__ import annotations

import contextlib
import linecache
import os
import re
import sys
import traceback
from pathlib import Path
from typing import Any

_MAX_LINKS, _MAX_GROUPED = 64, 20
_MAX_MESSAGE, _MAX_CODE = 24_000, 300
_OUTER_FRAMES, _INNER_FRAMES = 60, 30


def clip(text: str, size: int) -> str:
    """The start and the end."""
    return text if len(text) <= size else f"{text[: size // 2]}\n{text[-size // 2 :]}"


def ends_of(path: Path, size: int) -> str:
    """The start and the end of a file, which may be missing or huge."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        start = file.read(size // 2)
        skipped = max(0, path.stat().st_size - size)
        file.seek(skipped, os.SEEK_CUR)
        return (start + b"\n" * bool(skipped) + file.read(size)).decode(errors="replace")
    return ""


def full_name(function: Any) -> str:
    name = getattr(function, "__name__", "")
    return f"{getattr(function, '__module__', '')}.{name}" if isinstance(name, str) else ""


def _message(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = "<it cannot be printed>"
    # A failed subprocess.
    output = getattr(error, "stderr", None) or getattr(error, "output", None)
    if isinstance(output, (bytes, str)):
        text += "\n" + (output.decode(errors="replace") if isinstance(output, bytes) else output)
    return clip(text, _MAX_MESSAGE)


def _owner_of(source: str) -> str:
    """The name of the `@jit` function with this source, in full if it is one of Triton's own."""
    found = re.search(r"^def (\w+)", source, re.MULTILINE)
    name = found[1] if found else "kernel"
    for module in [each for key, each in list(sys.modules.items()) if key.startswith("triton.")]:
        function = getattr(module, "__dict__", {}).get(name)
        if getattr(function, "src", None) == source and full_name(function).startswith("triton."):
            return full_name(function)
    return name


def _link(error: BaseException) -> dict[str, Any]:
    link: dict[str, Any] = {"type": type(error).__name__, "message": _message(error)}
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if "/_pytest/" in file or "/pluggy/" in file:
            continue
        code = linecache.getline(file, line or 0).strip()[:_MAX_CODE]
        frames.append([file, line, function, code, getattr(frame.f_code, "co_qualname", "")])
    link["frames"] = frames[:_OUTER_FRAMES] + frames[_OUTER_FRAMES:][-_INNER_FRAMES:]
    if isinstance(source := getattr(error, "src", None), str) and hasattr(error, "node"):
        link.update(compiling=_owner_of(source), syntax=type(error.node).__name__)
    return link


def chains(error: BaseException) -> list[list[dict[str, Any]]]:
    """One for each exception of a group. A chain starts with the exception that was seen last.

    It goes on past `raise ... from None`, by which Triton hides which of its rules was broken.
    """
    links: list[dict[str, Any]] = []
    seen: set[int] = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen and len(links) < _MAX_LINKS:
        seen.add(id(current))
        links.append({**_link(current), "has_cause": current.__cause__ is not None})
        grouped = getattr(current, "exceptions", None)
        if isinstance(grouped, tuple) and "ExceptionGroup" in type(current).__name__:
            links[-1]["has_cause"] = True
            return [links + rest for each in grouped[:_MAX_GROUPED] for rest in chains(each)]
        current = current.__cause__ or current.__context__
    return [links]
