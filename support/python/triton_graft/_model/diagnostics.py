"""Shows passes' remarks and warnings, and keeps them and their data with the kernel."""

import importlib.util
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from .. import system
from .._errors import GraftWarning

_EVERY_EXTENSION = ("all", "1", "true", "yes", "on")


class Diagnostic(TypedDict):
    extension: str
    severity: str
    message: str
    file: str
    line: int


def make(extension: str, severity: str, message: str, file: str, line: int) -> Diagnostic:
    return Diagnostic(extension=extension, severity=severity, message=message, file=file, line=line)


def users_line(stack: Iterable[tuple[str, int]]) -> tuple[str, int] | None:
    """The innermost of these source lines that is not in Triton's own library."""
    spec = importlib.util.find_spec("triton")
    library = os.path.dirname(spec.origin) + os.sep if spec and spec.origin else "\0"
    return next(((file, line) for file, line in stack if not file.startswith(library)), None)


def show(diagnostic: Diagnostic) -> None:
    name, file, line = diagnostic["extension"], diagnostic["file"], diagnostic["line"]
    text = f"[{name}] {diagnostic['message']}"
    if diagnostic["severity"] == "warning":
        warnings.warn_explicit(text, GraftWarning, file, line)
    elif {name.lower(), *_EVERY_EXTENSION} & {
        each.lower() for each in system.listed_extensions("GRAFT_REMARKS")
    }:
        print(f"{file}:{line}: remark: {text}", file=sys.stderr)


def store(metadata: dict[str, Any], diagnostic: Diagnostic) -> None:
    stored = metadata.setdefault("graft", {}).setdefault("diagnostics", [])
    if diagnostic not in stored:
        stored.append(diagnostic)


def stored_data(metadata: dict[str, Any], extension: str) -> dict[str, Any]:
    data: dict[str, dict[str, Any]] = metadata.setdefault("graft", {}).setdefault("data", {})
    return data.setdefault(extension, {})


def show_stored(stored: Mapping[str, Any]) -> None:
    for diagnostic in stored.get("diagnostics", ()):
        show(diagnostic)
