"""An extension: what it adds to Triton, and its switch."""

from __future__ import annotations

import copy
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _state
from ._digest import digest_file, digest_package
from ._errors import GraftError
from ._import_hooks import is_being_imported
from ._patch import Patch
from ._steps import POINTS, TEXT_STAGES, Anchor, PassOptions, Step, check_choice, parse_place

if TYPE_CHECKING:
    from ._compilation import Compilation

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class Extension:
    """Made by `register`."""

    def __init__(self, name: str, module: str, options: Mapping[str, Any]) -> None:
        self.name = name
        self._module = module
        self._options = copy.deepcopy(dict(options))
        self._plugin: Path | None = None
        self._native_library: Path | None = None
        self._after: tuple[str, ...] = ()
        self._before: tuple[str, ...] = ()
        self._requires: tuple[str, ...] = ()
        self._only_warns = False
        self._in_cache_key = True
        self._enabled = False
        self._steps: list[Step] = []
        self._patchers: list[Callable[[Patch], object]] = []
        #: Set if importing `_module` would not make this extension again, in another process.
        self._unique = ""
        self._note_definition()

    def __repr__(self) -> str:
        return f"<Graft extension {self.name!r}, {'on' if self._enabled else 'off'}>"

    @property
    def enabled(self) -> bool:
        return self._enabled

    @property
    def options(self) -> Mapping[str, Any]:
        return MappingProxyType(copy.deepcopy(self._options))

    def enable(self) -> None:
        _state.enable(self.name)

    def disable(self) -> None:
        _state.switch({self.name: False})

    def configure(self, **options: Any) -> None:
        """Changes options that `register` declared. Kernels are compiled anew."""
        for name in options:
            check_choice(f"the option of {self.name}", name, list(self._options))
        self._options.update(copy.deepcopy(options))
        _state.refresh()

    def add_pass(
        self,
        name: str,
        at: str | None = None,
        *,
        before: Anchor | None = None,
        after: Anchor | None = None,
        options: PassOptions | None = None,
        targets: str | Iterable[str] | None = None,
        when: Callable[[Compilation], object] | None = None,
    ) -> None:
        """Runs a pass at "source", "ttir" (the default) or "ttgir", or beside one of Triton's.

        `targets` names back ends, such as "cuda", "hip" or "cpu".
        """
        place, anchors = parse_place(at, before, after)
        wanted = None if targets is None else _names(targets)
        self._add(Step(self, "pass", name, place, anchors, options, targets=wanted, when=when))

    def hook(self, point: str) -> Callable[[_Function], _Function]:
        """Calls `function(compilation)` at a point, after the passes there."""
        check_choice("the point", point, POINTS)
        return self._decorator("hook", point)

    def edit(self, stage: str) -> Callable[[_Function], _Function]:
        """Replaces the text of "llir", "ptx" or "amdgcn" by `function(text, compilation)`."""
        check_choice("the stage", stage, TEXT_STAGES)
        return self._decorator("edit", stage)

    def patcher(self, function: _Function) -> _Function:
        """Calls `function(patch)` whenever the extension is switched on or configured."""
        self._patchers.append(function)
        self._note_definition()
        try:
            _state.refresh()
        except BaseException:
            self._patchers.pop()
            _state.refresh()
            raise
        return function

    def _decorator(
        self, kind: Literal["hook", "edit"], at: str
    ) -> Callable[[_Function], _Function]:
        def decorate(function: _Function) -> _Function:
            name = getattr(function, "__name__", kind)
            self._add(Step(self, kind, name, at, function=function))
            return function

        return decorate

    def _add(self, step: Step) -> None:
        self._steps.append(step)
        self._note_definition()
        _state.refresh()

    def _note_definition(self) -> None:
        if not is_being_imported(self._module):
            self._unique = uuid.uuid4().hex

    def _fingerprint(self) -> str:
        libraries = [digest_file(path) for path in (self._plugin, self._native_library) if path]
        steps = [
            (step.name, step.at, step.anchors, step.targets, callable(step.options) or step.options)
            for step in self._steps
        ]
        sources = digest_package(self._module), self._unique, len(self._patchers)
        return repr((self.name, sources, libraries, steps, sorted(self._options.items())))


def register(
    name: str,
    module: str,
    *,
    plugin: str | os.PathLike[str] | None = None,
    after: str | Iterable[str] = (),
    before: str | Iterable[str] = (),
    requires: str | Iterable[str] = (),
    options: Mapping[str, Any] | None = None,
    on_failure: Literal["raise", "warn"] = "raise",
    in_cache_key: bool = True,
) -> Extension:
    """Makes an extension and switches it on. `module` is the caller's `__name__`.

    `after` and `before` order it among other extensions, where those are on. `requires` also
    switches them on, and puts them first. With `on_failure="warn"`, a kernel on which the
    extension fails gives a warning, and compiles without its remaining steps. Set
    `in_cache_key=False` only if it never changes what a kernel that compiles compiles to.
    """
    check_choice("on_failure", on_failure, ("raise", "warn"))
    extension = Extension(name, module, options or {})
    if plugin is not None:
        extension._plugin = Path(plugin).resolve()
        if not extension._plugin.is_file():
            raise GraftError(f"the plugin of {name}, {plugin}, does not exist; build it first")
    extension._after, extension._before = _names(after), _names(before)
    extension._requires = _names(requires)
    extension._only_warns = on_failure == "warn"
    extension._in_cache_key = in_cache_key
    _state.add(extension)
    return extension
