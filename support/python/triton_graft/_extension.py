"""An extension: what it adds to Triton, and its switch."""

import copy
import itertools
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, TypeVar

from ._errors import GraftError
from ._import_hooks import is_being_imported
from ._model import diagnostics, facts, hidden, registry
from ._model.compilation import Compilation
from ._model.definition import Definition
from ._model.hidden import HiddenArgument
from ._model.launch_option import LaunchOption
from ._model.snapshot import pinned
from ._model.steps import HOOK_POINTS, TEXT_STAGES, Anchor, Step, check_choice, parse_place
from ._triton.install import install

PassOptions = Mapping[str, Any] | Callable[[Compilation], Mapping[str, Any]]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _uniqueness(module: str) -> dict[str, str]:
    """Marks a definition that importing its module would not repeat."""
    with_packages = itertools.accumulate(module.split("."), "{}.{}".format)
    return {} if any(map(is_being_imported, with_packages)) else {"unique": uuid.uuid4().hex}


class Extension:
    """Made by `register`.

    Within a compilation or a patcher, `enabled` and `options` are those of its snapshot.
    """

    def __init__(self, entry: registry.Entry) -> None:
        self.name = entry.definition.name
        self._entry = entry

    def __repr__(self) -> str:
        return f"<Graft extension {self.name!r}, {'on' if self._entry.enabled else 'off'}>"

    @property
    def enabled(self) -> bool:
        """Whether the extension is on."""
        snapshot = pinned.get()
        return self._entry.enabled if snapshot is None else snapshot.find(self.name) is not None

    @property
    def options(self) -> Mapping[str, Any]:
        """A copy of the options. Change them with `configure`."""
        snapshot = pinned.get()
        definition = (snapshot and snapshot.find(self.name)) or self._entry.definition
        return MappingProxyType(copy.deepcopy(dict(definition.options)))

    def enable(self) -> None:
        """Switches the extension on, with those that it requires."""
        registry.enable(self.name)

    def disable(self) -> None:
        """Switches the extension off. It is an error if one that is on requires it."""
        registry.switch({self.name: False})

    def configure(self, **options: Any) -> None:
        """Changes options that `register` declared. Kernels are compiled anew."""
        for name in options:
            check_choice(f"the option of {self.name}", name, list(self._entry.definition.options))
        registry.redefine(
            self._entry, lambda old: {"options": {**old.options, **copy.deepcopy(options)}}
        )

    def remark(self, message: str, file: str, line: int) -> None:
        """Prints a remark that belongs to no compilation, if `GRAFT_REMARKS` asks for it."""
        diagnostics.show(diagnostics.make(self.name, "remark", message, file, line))

    def warn(self, message: str, file: str, line: int) -> None:
        """Gives a `GraftWarning` that belongs to no compilation."""
        diagnostics.show(diagnostics.make(self.name, "warning", message, file, line))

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

        `targets` names back ends, such as "cuda", "hip" or "cpu". If `when(compilation)` is false
        the pass is left out, and a point that has no passes left does not start the host.
        """
        place, anchors = parse_place(at, before, after)
        wanted = None if targets is None else _names(targets)
        options = options if callable(options) else copy.deepcopy(dict(options or {}))
        self._add(Step(self.name, "pass", name, place, anchors, options, targets=wanted, when=when))

    def hook(self, point: str) -> Callable[[_Function], _Function]:
        """Calls `function(compilation)` at a point, after the passes there.

        The points are those of `add_pass`, and "start", which is before the front end runs.
        """
        check_choice("the point", point, HOOK_POINTS)
        return self._decorator("hook", point)

    def edit(self, stage: str) -> Callable[[_Function], _Function]:
        """Replaces the text of "llir", "ptx" or "amdgcn" by `function(text, compilation)`."""
        check_choice("the stage", stage, TEXT_STAGES)
        return self._decorator("edit", stage)

    def rescuer(self, function: _Function) -> _Function:
        """Calls `function(failure, compilation)` if Triton fails on a kernel after its front end.

        If it returns anything but None, the kernel is compiled again with that as
        `compilation.remedy`, and cached as if nothing had failed. While an extension with a rescuer
        is on, a crash in Triton's native code is a failure too, and does not end the process.
        """
        return self._decorator("rescuer", "failure")(function)

    def patcher(self, function: _Function) -> _Function:
        """Calls `function(patch)` whenever the extension is switched on or configured."""
        self._append("patchers", function)
        return function

    def add_argument(self, name: str, type: str, supply: Callable[[Any], Any]) -> HiddenArgument:
        """Declares an argument that callers of a kernel do not pass.

        A kernel has it only if a builtin or a pass asks for it. `type` is Triton's spelling of a
        pointer or a number, such as "*i64". At each launch of such a kernel, `supply(launch)`
        gets a `launches.LaunchInfo` and returns the value.
        """
        check_choice("the type", type, hidden.TYPES)
        if name in (each.name for each in self._entry.definition.hidden_arguments):
            raise GraftError(f"{self.name} already has an argument {name!r}")
        argument = HiddenArgument(self.name, name, type, supply)
        self._append("hidden_arguments", argument)
        return argument

    def add_launch_option(self, name: str, check: Callable[[Any], Any]) -> None:
        """Lets launches, `triton.compile` and `triton.Config` give an option, on any back end.

        `check(value)` raises, or returns the value to compile with: a number, a bool, a string or
        a tuple of them, or None for the default. It must accept what it returns, with lists for
        tuples. Only the options of a kernel that is given a value have the attribute.
        """
        from ._triton import launch_options

        launch_options.check_name(name)
        for other in (entry.definition for entry in list(registry.entries.values())):
            if name in (each.name for each in other.launch_options):
                raise GraftError(f"{other.name} already has a launch option {name!r}")
        option = LaunchOption(name, check)
        self._append("launch_options", option)
        self._append("patchers", launch_options.config_patcher(option))

    def _decorator(
        self, kind: Literal["hook", "edit", "rescuer"], at: str
    ) -> Callable[[_Function], _Function]:
        def decorate(function: _Function) -> _Function:
            name = getattr(function, "__name__", kind)
            self._add(Step(self.name, kind, name, at, function=function))
            return function

        return decorate

    def _add(self, step: Step) -> None:
        self._append("steps", step)

    def _append(self, field: str, item: object) -> None:
        registry.redefine(
            self._entry,
            lambda old: {field: (*getattr(old, field), item), **_uniqueness(old.module)},
        )


def entry_of(extension: Extension) -> registry.Entry:
    return extension._entry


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
    launch_facts: str | Iterable[str] = (),
) -> Extension:
    """Makes an extension and switches it on. `module` is the caller's `__name__`.

    `after` and `before` order it among other extensions, where those are on. `requires` also
    switches them on, and puts them first. With `on_failure="warn"`, a kernel on which the
    extension fails gives a warning, and compiles without its remaining steps. Set
    `in_cache_key=False` only if it never changes what a kernel that compiles compiles to.
    `launch_facts` names those that its steps may read: "divisibility", "large" and "overlap".
    """
    check_choice("on_failure", on_failure, ("raise", "warn"))
    for fact in (asked := _names(launch_facts)):
        check_choice("the launch fact", fact, facts.NAMES)
    if plugin is not None and not Path(plugin).is_file():
        raise GraftError(f"the plugin of {name}, {plugin}, does not exist; build it first")
    definition = Definition(
        name,
        module,
        copy.deepcopy(dict(options or {})),
        plugin=None if plugin is None else Path(plugin).resolve(),
        after=_names(after),
        before=_names(before),
        requires=_names(requires),
        only_warns=on_failure == "warn",
        in_cache_key=in_cache_key,
        launch_facts=frozenset(asked),
        **_uniqueness(module),  # type: ignore[arg-type]
    )
    install()
    return Extension(registry.add(definition))
