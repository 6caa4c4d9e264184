"""Gives coverage.py the arcs that launches have passed."""

import ast
import contextlib
import ctypes
import functools
import json
import os
import sys
import tokenize
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ._marks import OUTSIDE, Arc


def measurement() -> Any:
    """The `coverage.Coverage` that is measuring, or None."""
    kind = getattr(sys.modules.get("coverage"), "Coverage", None)
    return kind and kind.current()


@functools.cache
def _first_lines(file: str) -> dict[int, int]:
    """For each `def` with decorators, the line of the first. Python enters and leaves there."""
    with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(file) as source:
        return {
            node.lineno: node.decorator_list[0].lineno
            for node in ast.walk(ast.parse(source.read()))
            if isinstance(node, ast.FunctionDef) and node.decorator_list
        }
    return {}


def _arcs_of(mark: str) -> tuple[str, list[Arc]]:
    file, start, arcs = json.loads(mark)
    outside = -_first_lines(file).get(start, start)

    def place(line: int) -> int:
        return int(outside if line == OUTSIDE else start + line - 1)

    return file, [(place(source), place(target)) for source, target in arcs]


class _Recorder:
    """Adds to the data of one measurement."""

    def __init__(self, measuring: Any) -> None:
        self._has_branches = bool(measuring.get_option("run:branch"))
        self._data: Any = None
        self._names: dict[str, str | None] = {}
        self._added: set[tuple[object, bytes, object]] = set()

    def _name_of(self, measuring: Any, file: str) -> str | None:
        """What the data calls `file`. It has seen the import, unless it is to omit the file."""
        if file not in self._names:
            # It would complain now of packages that may yet be imported.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._data = measuring.get_data()
            path = os.path.realpath(file)
            names = (each for each in self._data.measured_files() if _may_name(each, path))
            self._names[file] = max(names, key=len, default=None)
        return self._names[file]

    def add(self, measuring: Any, marks: tuple[str, ...], reached: bytes) -> None:
        # With dynamic contexts, each test needs its own record.
        context = os.getpid(), getattr(self._data, "_current_context", None)
        if (key := (marks, reached, context)) in self._added:
            return
        self._added.add(key)
        arcs: dict[str, set[Arc]] = {}
        for file, some in (_arcs_of(mark) for mark, is_set in zip(marks, reached) if is_set):
            if name := self._name_of(measuring, file):
                arcs.setdefault(name, set()).update(some)
        if arcs and self._has_branches:
            self._data.add_arcs(arcs)
        elif arcs:
            self._data.add_lines({name: _lines_of(some) for name, some in arcs.items()})


def _may_name(name: str, path: str) -> bool:
    return path == name or (not os.path.isabs(name) and path.endswith(os.sep + name))


def _lines_of(arcs: Iterable[Arc]) -> set[int]:
    return {line for arc in arcs for line in arc if line > 0}


_recorders: "weakref.WeakKeyDictionary[Any, _Recorder]" = weakref.WeakKeyDictionary()


def reporting(launch: Callable[..., None], given_marks: Sequence[str]) -> Callable[..., None]:
    """`launch` takes the address of a byte for each mark after the kernel's own arguments."""
    marks = tuple(given_marks)
    bytes_for_marks = ctypes.c_char * len(marks)

    def launch_and_report(*arguments: Any) -> None:
        reached = bytes_for_marks()
        try:
            launch(*arguments, ctypes.addressof(reached))
        finally:
            if measuring := measurement():
                if measuring not in _recorders:
                    _recorders[measuring] = _Recorder(measuring)
                _recorders[measuring].add(measuring, marks, reached.raw)

    return launch_and_report
