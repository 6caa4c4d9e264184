"""Imports removed modules, and leaves no trace of them for a later feature probe to find.

Python would keep each in `sys.modules` and on its parent, and then `try: import triton.ops` would
depend on what other libraries had imported before.
"""

import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from itertools import takewhile
from threading import RLock, get_ident
from traceback import walk_stack
from types import FrameType, ModuleType
from typing import Any, ClassVar

from . import _report
from ._probes import is_guarded, is_other_call

_MACHINERY = ("importlib", "_frozen_importlib", __package__)
_MAX_WRAPPERS = 8
# Marks the frame of a load that needs nothing more from `sys.modules`.
_DONE = "_graft_done"
_lock = RLock()
_offered: dict[str, "RestoredModule"] = {}
# The files that have imported each module. There it is no secret.
_importers: dict[str, set[str]] = {}


class RestoredModule(ModuleType):
    def was_imported_by(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in _importers.get(self.__name__, ())


def find(name: str) -> RestoredModule | None:
    return _offered.get(name)


def user_frame() -> FrameType:
    return next(it for it in _report.frames() if _report.package_of(it) not in _MACHINERY)


def _loads(frames: Iterable[FrameType]) -> Iterator[dict[str, Any]]:
    """The variables of each frame in which Python loads a module."""
    return (it.f_locals for it in frames if it.f_code.co_name == "_find_and_load_unlocked")


def _own_loads() -> Iterator[dict[str, Any]]:
    """Those of the innermost import statement: for a module, and the packages above it."""
    return _loads(takewhile(lambda it: _report.package_of(it) in _MACHINERY, _report.frames()))


def _names_in_progress() -> Iterator[str]:
    return (it["name"] for it in _own_loads())


def _is_awaited(name: str) -> bool:
    """Whether another thread is loading the module, or one inside it, and expects it to stay."""
    others = (it for thread, it in sys._current_frames().items() if thread != get_ident())
    loads = _loads(frame for top in others for frame, _ in walk_stack(top))
    return any(f"{it.get('name')}.".startswith(f"{name}.") and _DONE not in it for it in loads)


def _askers() -> list[FrameType]:
    """Ends with the frame of the import. Before it come any wrappers of `__import__`."""
    frames = [user_frame()]
    while is_other_call(frames[-1]) and frames[-1].f_back and len(frames) <= _MAX_WRAPPERS:
        frames.append(frames[-1].f_back)
    return frames


def _is_probe(name: str) -> bool:
    """Any search but an import's is one, and so is `find_spec`'s import of a module's parent."""
    askers = _askers()
    inner = takewhile(lambda it: it is not askers[-1], _report.frames())
    if name not in _names_in_progress() or any(it.f_code is find_spec.__code__ for it in inner):
        return True
    return any(is_guarded(it, "ModuleNotFoundError") for it in askers)


def _forget(name: str) -> None:
    """Drops a module and the restored packages above it, unless a submodule is yet to come."""
    if not any(it.startswith(f"{name}.") for it in _names_in_progress()):
        _drop(name)


def _drop(name: str) -> None:
    """Of the threads that need a module, the last to finish drops it."""
    if not isinstance(sys.modules.get(name), RestoredModule):
        return
    with _lock:
        for load in _own_loads():
            load[_DONE] = True
        while isinstance(sys.modules.get(name), RestoredModule) and not _is_awaited(name):
            del sys.modules[name]
            name = name.rpartition(".")[0]


def _refuse_binding(parent: ModuleType, child: RestoredModule) -> None:
    """Python's last step in an import is to set the module on its parent."""
    usual: Any = type(parent)
    if "refused" in vars(usual):
        usual.refused.append(child)
        return

    class Parent(usual):
        refused: ClassVar = [child]

        def __setattr__(self, name: str, value: Any) -> None:
            with _lock:
                if not any(value is it for it in Parent.refused):
                    return usual.__setattr__(self, name, value)
                Parent.refused.remove(value)
                if not Parent.refused:
                    usual.__setattr__(self, "__class__", usual)
                _forget(value.__name__)

    parent.__class__ = Parent


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _offered or _is_probe(name):
            _drop(name.rpartition(".")[0])
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _offered[spec.name]

    def exec_module(self, module: RestoredModule) -> None:
        name = module.__name__
        _importers.setdefault(name, set()).add(_askers()[-1].f_code.co_filename)
        parent = name.rpartition(".")[0]
        with _lock:
            if parent not in sys.modules:  # Another thread dropped it just as this import began.
                sys.modules[parent] = _offered[parent]
            _refuse_binding(sys.modules[parent], module)


_finder = _Finder()


def offer(patch: Any, module: RestoredModule) -> None:
    if _finder not in sys.meta_path:
        # Last in line, so that a release which has the module keeps it.
        sys.meta_path.append(_finder)
        patch.on_undo(lambda: sys.meta_path.remove(_finder))
    name = module.__name__.rpartition(".")[0]
    parent = _offered.get(name) or sys.modules[name]
    if "__path__" not in vars(parent):  # Python looks for modules only in packages.
        patch.item(vars(parent), "__path__", [])
    patch.item(_offered, module.__name__, module)
