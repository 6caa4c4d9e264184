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


def _after_this_import(spec: Any, action: Callable[[], object]) -> None:
    """For an import that is under way. Python marks its end on the module's spec."""
    base = type(spec)

    def set_attribute(spec: Any, name: str, value: Any) -> None:
        object.__setattr__(spec, name, value)
        if name == "_initializing" and not value:
            action()

    spec.__class__ = type(base.__name__, (base,), {"__setattr__": set_attribute})


def when_imported(name: str, action: Callable[[], None], also_wait_for: str = "\0") -> None:
    """Calls `action` once, after `name` is imported.

    Imports under way whose names start with `also_wait_for` finish first.
    """
    done = False

    def run() -> bool:
        nonlocal done
        if not done and name in sys.modules:
            done = True
            try:
                action()
            except BaseException:
                done = False  # Or a second import would succeed without it.
                raise
        return done

    if is_being_imported(name):
        _after_this_import(sys.modules[name].__spec__, run)
    elif run():
        return
    watcher = _Watcher(lambda other: other == name or other.startswith(also_wait_for), run)
    sys.meta_path.insert(0, watcher)


def is_being_imported(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
