"""Which extensions are on, in what order. Like Triton's own settings, it is process-wide."""

from __future__ import annotations

import contextlib
import dataclasses
import graphlib
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _patchers, _snapshot
from ._errors import GraftError
from ._import_hooks import is_being_imported
from ._snapshot import Definition, Snapshot

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from ._extension import Extension

registry: dict[str, Extension] = {}
#: The extensions that are on, in the order in which they run.
active: list[Extension] = []
#: Called after each change.
listeners: list[Callable[[], None]] = []


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def installed() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="triton_graft.extensions")}


def unknown_extension(name: str) -> GraftError:
    choices = ", ".join(sorted({*registry, *installed()})) or "none"
    return GraftError(f"there is no extension {name!r}; the choices are: {choices}")


def add(extension: Extension) -> None:
    name, definition = extension.name, extension._definition
    if name in registry and (other := registry[name]._definition.module) != definition.module:
        raise GraftError(f"the extension {name!r} already comes from {other}")
    enable(*definition.requires)
    with _changing():
        registry[name] = extension
        extension._enabled = True


def enable(*names: str) -> None:
    """Switches extensions on, importing them if need be."""
    for name in names:
        if name not in registry:
            entry = installed().get(name)
            if entry is None:
                raise unknown_extension(name)
            importlib.import_module(entry.module)
            if name not in registry and is_being_imported(entry.module):
                continue
        if name not in registry:
            raise GraftError(f"importing the extension {name!r} did not register it")
        if not registry[name]._enabled:
            enable(*registry[name]._definition.requires)
            switch({name: True})


@contextlib.contextmanager
def disabled(*names: str) -> Iterator[None]:
    """Switches extensions off for a while, with those that require them. No names means all."""
    for name in names:
        if name not in registry and name not in installed():
            raise unknown_extension(name)
    with _changing():
        off = set(names or registry)
        for extension in active:
            if off.intersection(extension._definition.requires):
                off.add(extension.name)
        were_on = [extension.name for extension in active if extension.name in off]
        for name in were_on:
            registry[name]._enabled = False
    try:
        yield
    finally:
        switch(dict.fromkeys(were_on, True))


def switch(states: Mapping[str, bool]) -> None:
    with _changing():
        for name, state in states.items():
            registry[name]._enabled = state


def redefine(extension: Extension, change: Callable[[Definition], Mapping[str, Any]]) -> None:
    """Replaces the fields that `change` gives."""
    with _changing():
        definition = extension._definition
        extension._definition = dataclasses.replace(definition, **change(definition))


def current() -> Snapshot:
    """The snapshot for a compilation that is asked for now."""
    if _snapshot.latest.with_present_libraries() is not _snapshot.latest:
        switch({})
    return _snapshot.latest


@contextlib.contextmanager
def _changing() -> Iterator[None]:
    """Makes the block's changes take effect at once, or, if they fail, not at all."""
    with _patchers.lock:
        saved = [(each, each._enabled, each._definition) for each in registry.values()]
        try:
            yield
            _publish()
        except BaseException:
            registry.clear()
            for extension, enabled, definition in saved:
                extension._enabled, extension._definition = enabled, definition
                registry[extension.name] = extension
            _publish()
            raise


def _publish() -> None:
    on = {name: each._definition for name, each in registry.items() if each._enabled}
    ordered = _in_order(on)
    # In order of import, so that a new extension does not make the others patch again.
    patchers = [(patcher, each.options_text) for each in on.values() for patcher in each.patchers]
    _snapshot.latest = Snapshot.of(ordered, tuple(patchers))
    active[:] = [registry[each.name] for each in ordered]
    _patchers.apply()
    for listener in listeners:
        listener()


def _in_order(on: Mapping[str, Definition]) -> tuple[Definition, ...]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for name, extension in on.items():
        for needed in extension.requires:
            if needed in registry and needed not in on:
                raise GraftError(f"{name} requires {needed}, which would be off")
        sorter.add(name, *on.keys() & {*extension.after, *extension.requires})
        for later in on.keys() & set(extension.before):
            sorter.add(later, name)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " before ".join(error.args[1])
        raise GraftError(f"the order of extensions has a cycle: {cycle}") from None
    order: list[str] = []
    while ready := sorted(sorter.get_ready()):
        order += ready
        sorter.done(*ready)
    return tuple(on[name] for name in order)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What another process needs to make a snapshot again."""

    #: Those of extensions that are off too, since a back end compiles while it is off.
    modules: tuple[str, ...]
    options: Mapping[str, Mapping[str, Any]]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Recipe:
        definitions = [each._definition for each in list(registry.values())]
        return cls(
            tuple(each.module for each in definitions if not each.unique),
            {each.name: each.options for each in snapshot.extensions},
        )

    def follow(self) -> Snapshot:
        """Gives this process the snapshot's extensions, and no others."""
        for module in self.modules:
            importlib.import_module(module)
        with _changing():
            for name, extension in registry.items():
                extension._enabled = name in self.options
            for name, options in self.options.items():
                definition = registry[name]._definition
                registry[name]._definition = dataclasses.replace(definition, options=options)
        return _snapshot.latest
