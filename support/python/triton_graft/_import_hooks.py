"""Runs code after a module is imported, so that import order does not matter."""

import functools
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Watch:
    """Calls `callback` whenever an import of a wanted module ends and no other is under way."""

    def __init__(self, wants: Callable[[str], bool], callback: Callable[[], bool]) -> None:
        self.wants = wants
        self.callback = callback
        self.depth = 0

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
            self.cancel()

    def cancel(self) -> None:
        _finder.watches.pop(self, None)


class _Finder(importlib.abc.MetaPathFinder):
    """There is one for all watches, since each would call the next, and there may be hundreds."""

    def __init__(self) -> None:
        self.watches: dict[_Watch, None] = {}
        self.finding: set[str] = set()

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        watches = [watch for watch in list(self.watches) if watch.wants(name)]
        if name in self.finding or not watches:
            return None
        self.finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.finding.remove(name)
        for watch in watches:
            if spec and spec.loader:
                execute = functools.partial(watch.execute, spec.loader.exec_module)
                spec.loader.exec_module = execute  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def _after_this_import(spec: Any, action: Callable[[], object]) -> None:
    """For an import that is under way. Python marks its end on the module's spec."""
    base = type(spec)

    def set_attribute(spec: Any, name: str, value: Any) -> None:
        object.__setattr__(spec, name, value)
        if name == "_initializing" and not value:
            action()

    spec.__class__ = type(base.__name__, (base,), {"__setattr__": set_attribute})


def when_imported(
    name: str, action: Callable[[], None], also_wait_for: str = "\0"
) -> Callable[[], None]:
    """Calls `action` once, after `name` is imported. Returns a function that stops the watch.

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

    watch = _Watch(lambda other: other == name or other.startswith(also_wait_for), run)
    if is_being_imported(name):
        _after_this_import(sys.modules[name].__spec__, run)
    elif run():
        return watch.cancel
    _finder.watches[watch] = None
    # It must come before any finder that has been added since.
    sys.meta_path[:] = [_finder, *(finder for finder in sys.meta_path if finder is not _finder)]
    return watch.cancel


def is_being_imported(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)
