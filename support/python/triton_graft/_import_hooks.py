"""Runs code after a module is imported, so that import order does not matter."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watcher(importlib.abc.MetaPathFinder):
    """Calls `callback` whenever an import of a wanted module ends and no other is under way."""

    def __init__(self, wants: Callable[[str], bool], callback: Callable[[], bool]) -> None:
        self.wants = wants
        self.callback = callback
        self.finding: set[str] = set()
        self.depth = 0

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in self.finding or not self.wants(name):
            return None
        self.finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.finding.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self.execute(execute, module)  # type: ignore[method-assign]
        return spec

    def execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        self.depth += 1
        try:
            execute(module)
        finally:
            self.depth -= 1
        # Python does this only once we return, and the callback may need it.
        parent, _, child = module.__name__.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, sys.modules[module.__name__])
        if self.depth == 0 and self.callback():
            self.wants = lambda name: False
            self.callback = lambda: True


def when_imported(name: str, action: Callable[[], None], also_wait_for: str = "\0") -> None:
    """Calls `action` once `name` is imported, and no module named `also_wait_for*` is half so."""
    done = False

    def run() -> bool:
        nonlocal done
        if not done and name in sys.modules:
            done = True
            action()
        return done

    if not run():
        watcher = _Watcher(lambda other: other == name or other.startswith(also_wait_for), run)
        sys.meta_path.insert(0, watcher)


def is_being_imported(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
