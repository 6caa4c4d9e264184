"""Which extensions are on, in what order. Like Triton's own settings, it is process-wide."""

import contextlib
import dataclasses
import graphlib
import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .._errors import GraftError
from .._import_hooks import is_being_imported
from .._patch import lock
from .._sets import SETS, expand
from . import patchers
from . import snapshot as snapshots
from .definition import Definition
from .hidden import HiddenArgument
from .snapshot import Snapshot


@dataclasses.dataclass
class Entry:
    """One registered extension. Change it through this module only."""

    definition: Definition
    enabled: bool = False


entries: dict[str, Entry] = {}
#: Called after each change.
listeners: list[Callable[[], None]] = []


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def installed() -> dict[str, Any]:
    """The entry point of each installed extension."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="triton_graft.extensions")}


def unknown_extension(name: str) -> GraftError:
    choices = ", ".join(sorted({*entries, *installed(), *SETS}))
    return GraftError(f"there is no extension {name!r}; the choices are: {choices}")


def members_of(names: Sequence[str]) -> list[str]:
    """The extensions that these names stand for. A set that is not whole is an error."""
    for name in SETS.keys() & names:
        present = {*entries, *installed()}
        if missing := [each for each in SETS[name] if each not in present]:
            wheels = " ".join(f"triton-graft-{each}" for each in missing)
            raise GraftError(
                f"{name} needs {', '.join(missing)}, which this Python lacks; "
                f"install {wheels}, or name the extensions that you have"
            )
    return expand(names)


def active() -> list[str]:
    """The names of the extensions that are on, in the order in which they run."""
    return [each.name for each in snapshots.latest.extensions]


def hidden_argument(full_name: str) -> HiddenArgument | None:
    """Its extension may be off by now, while a kernel that has the argument is still in use."""
    declared = (it for each in list(entries.values()) for it in each.definition.hidden_arguments)
    return next((each for each in declared if each.full_name == full_name), None)


def add(definition: Definition) -> Entry:
    name, entry = definition.name, Entry(definition)
    if name in SETS:
        raise GraftError(f"{name!r} names a set of extensions; choose another name")
    if name in entries and (other := entries[name].definition.module) != definition.module:
        raise GraftError(f"the extension {name!r} already comes from {other}")
    enable(*definition.requires)
    with _changing():
        entries[name] = entry
        entry.enabled = True
    return entry


def enable(*names: str) -> None:
    """Switches extensions on, importing them if need be."""
    for name in members_of(names):
        if name not in entries:
            entry_point = installed().get(name)
            if entry_point is None:
                raise unknown_extension(name)
            importlib.import_module(entry_point.module)
            if name not in entries and is_being_imported(entry_point.module):
                continue
        if name not in entries:
            raise GraftError(f"importing the extension {name!r} did not register it")
        if not entries[name].enabled:
            enable(*entries[name].definition.requires)
            switch({name: True})


@contextlib.contextmanager
def disabled(*names: str) -> Iterator[None]:
    """Switches extensions off for a while, with those that require them. No names means all."""
    for name in names:
        if name not in entries and name not in SETS and name not in installed():
            raise unknown_extension(name)
    with _changing():
        off = set(expand(names) or entries)
        for definition in snapshots.latest.extensions:
            if off.intersection(definition.requires):
                off.add(definition.name)
        were_on = [name for name in active() if name in off]
        for name in were_on:
            entries[name].enabled = False
    try:
        yield
    finally:
        switch(dict.fromkeys(were_on, True))


def switch(states: Mapping[str, bool]) -> None:
    with _changing():
        for name, state in states.items():
            entries[name].enabled = state


def redefine(entry: Entry, change: Callable[[Definition], Mapping[str, Any]]) -> None:
    """Replaces the fields that `change` gives."""
    with _changing():
        entry.definition = dataclasses.replace(entry.definition, **change(entry.definition))


def current() -> Snapshot:
    """The snapshot for a compilation that is asked for now."""
    if snapshots.latest.with_present_libraries() is not snapshots.latest:
        switch({})
    return snapshots.latest


@contextlib.contextmanager
def _changing() -> Iterator[None]:
    """Makes the block's changes take effect at once, or, if they fail, not at all."""
    with lock:
        saved = [(each, each.enabled, each.definition) for each in entries.values()]
        try:
            yield
            _publish()
        except BaseException:
            entries.clear()
            for entry, enabled, definition in saved:
                entry.enabled, entry.definition = enabled, definition
                entries[definition.name] = entry
            _publish()
            raise


def _publish() -> None:
    on = {name: each.definition for name, each in entries.items() if each.enabled}
    ordered = _in_order(on)
    # Not in order of import, which the key does not have.
    patching = [(patcher, each.options_text) for each in ordered for patcher in each.patchers]
    snapshots.latest = Snapshot.of(ordered, tuple(patching))
    patchers.apply()
    for listener in listeners:
        listener()


def _in_order(on: Mapping[str, Definition]) -> tuple[Definition, ...]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for name, extension in on.items():
        for needed in extension.requires:
            if needed in entries and needed not in on:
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
    def of(cls, snapshot: Snapshot) -> "Recipe":
        definitions = [each.definition for each in list(entries.values())]
        return cls(
            tuple(each.module for each in definitions if not each.unique),
            {each.name: each.options for each in snapshot.extensions},
        )

    def follow(self) -> Snapshot:
        """Gives this process the snapshot's extensions, and no others."""
        for module in self.modules:
            importlib.import_module(module)
        with _changing():
            for name, entry in entries.items():
                entry.enabled = name in self.options
            for name, options in self.options.items():
                definition = entries[name].definition
                entries[name].definition = dataclasses.replace(definition, options=options)
        return snapshots.latest
