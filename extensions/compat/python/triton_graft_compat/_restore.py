"""Puts old names back so that uses find them and feature probes do not."""

import ast
import importlib
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from triton.compiler.code_generator import CodeGenerator

from . import _catalog, _importer, _report
from ._importer import RestoredModule
from ._lost import Lost
from ._probes import is_probe, opcode

Provider = Callable[[str], Any]


def _only_inspects(frame: FrameType) -> bool:
    """Triton's hasher and checkers look names up before any kernel line is at hand."""
    visitor = frame.f_locals.get("self") if _report.package_of(frame) == "triton" else None
    return isinstance(visitor, ast.NodeVisitor) and not isinstance(visitor, CodeGenerator)


def _getattr_for(module: ModuleType, provide: Provider) -> Callable[..., Any]:
    previous = vars(module).get("__getattr__")

    def lookup(name: str, frame: FrameType | None = None) -> Any:
        frame = frame or sys._getframe(1)
        path = f"{module.__name__}.{name}"
        change = _catalog.lookup(path) or _catalog.lookup(module.__name__)
        if change and not name.startswith("__"):
            value = provide(name)
            if value is True and not change.shimmed:
                # `from m import name` would replace the text of an AttributeError.
                error = ImportError if opcode(frame) == "IMPORT_FROM" else AttributeError
                raise error(_report.message(path, change))
            if isinstance(value, RestoredModule) and value.was_imported_by(frame):
                if opcode(frame).startswith("LOAD_"):  # Even under a guard, its own import holds.
                    return value
            if value is not None and not is_probe(frame):
                if not _only_inspects(frame):
                    _report.warn(_catalog.short(path), change)
                return value
        if previous is None:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        ours = getattr(previous, "__module__", None) == __name__
        return previous(name, frame) if ours else previous(name)

    return lookup


def provide(patch: Any, module_name: str, provider: Provider) -> None:
    """Asks `provider` for the names that a module lacks; None means that it has none either."""
    # Triton loads the packages under `extra` twice: as an attribute, and into sys.modules.
    imported = importlib.import_module(module_name)
    parent, _, leaf = module_name.rpartition(".")
    attribute = vars(sys.modules[parent]).get(leaf) if parent else None
    for module in {imported, attribute if isinstance(attribute, ModuleType) else imported}:
        patch.item(vars(module), "__getattr__", _getattr_for(module, provider))


def names(patch: Any, module_name: str, **values: Any) -> None:
    present = vars(importlib.import_module(module_name))
    if missing := {name: value for name, value in values.items() if name not in present}:
        provide(patch, module_name, missing.get)


def language_names(patch: Any, **values: Any) -> None:
    names(patch, _catalog.TL, **values)
    names(patch, f"{_catalog.TL}.core", **values)


def module(patch: Any, name: str, provider: Provider, exports: tuple[str, ...] = ()) -> None:
    """Restores a module whose names come from `provider`. Its parent may be a restored one too."""
    restored = RestoredModule(name)

    def lookup(leaf: str) -> Any:
        path, frame = f"{name}.{leaf}", _importer.user_frame()
        value = None if leaf.startswith("__") else provider(leaf)
        # Whoever holds the module has got past the probes, and can be told what works.
        if value is None or (isinstance(value, Lost) and is_probe(frame)):
            raise AttributeError(f"module {name!r} has no attribute {leaf!r}")
        if not isinstance(value, RestoredModule) and not _only_inspects(frame):
            _report.warn(_catalog.short(path), _catalog.lookup(path) or _catalog.NAMES[name])
        return value

    vars(restored).update(__getattr__=lookup, __all__=exports)
    parent, _, leaf = name.rpartition(".")
    if _importer.find(parent) is None:
        names(patch, parent, **{leaf: restored})
    _importer.offer(patch, restored)


class Attribute:
    """A removed attribute of a class or its instances. `read` gets the instance, or None."""

    def __init__(self, what: str, change: _catalog.Break, read: Callable[[Any], Any]) -> None:
        self.what, self.change, self.read = what, change, read

    def __get__(self, instance: Any, owner: type) -> Any:
        frame = sys._getframe(1)
        if frame.f_code.co_name == "__getattribute__":  # CompiledKernel has one on some releases.
            frame = frame.f_back or frame
        # inspect.getmembers fetches all that dir() lists.
        if _report.package_of(frame) == "inspect" or is_probe(frame):
            raise AttributeError(_report.message(self.what, self.change))
        _report.warn(self.what, self.change)
        return self.read(instance)


def members(
    patch: Any, owner: type, changes: dict[str, _catalog.Break], **readers: Callable[[Any], Any]
) -> None:
    """Gives a class the `Attribute` of each reader."""
    for name, read in readers.items():
        patch.attribute(owner, name, Attribute(f"{owner.__name__}.{name}", changes[name], read))
