"""Which extensions are on, in what order. Like Triton's own settings, it is process-wide."""

from __future__ import annotations

import contextlib
import graphlib
import importlib
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ._digest import digest_file, digest_package, digest_text
from ._errors import GraftError
from ._host import HOST
from ._import_hooks import is_being_imported
from ._patch import Patch

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from ._extension import Extension

registry: dict[str, Extension] = {}
#: The extensions that are on, in the order in which they run.
active: list[Extension] = []

_lock = threading.RLock()
#: A stack, since one patch may wrap another.
_applied: list[tuple[tuple[Callable[[Patch], object], str], Patch]] = []


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def installed() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group="triton_graft.extensions")}


def unknown_extension(name: str) -> GraftError:
    choices = ", ".join(sorted({*registry, *installed()})) or "none"
    return GraftError(f"there is no extension {name!r}; the choices are: {choices}")


def add(extension: Extension) -> None:
    name = extension.name
    if name in registry and registry[name]._module != extension._module:
        raise GraftError(f"the extension {name!r} already comes from {registry[name]._module}")
    enable(*extension._requires)
    with _lock:
        registry[name] = extension
        try:
            switch({name: True})
        except GraftError:
            del registry[name]
            raise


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
            enable(*registry[name]._requires)
            switch({name: True})


@contextlib.contextmanager
def disabled(*names: str) -> Iterator[None]:
    """Switches extensions off for a while, with those that require them. No names means all."""
    for name in names:
        if name not in registry and name not in installed():
            raise unknown_extension(name)
    off = set(names or registry)
    for extension in active:
        if off.intersection(extension._requires):
            off.add(extension.name)
    were_on = [extension.name for extension in active if extension.name in off]
    switch(dict.fromkeys(were_on, False))
    try:
        yield
    finally:
        switch(dict.fromkeys(were_on, True))


def switch(states: Mapping[str, bool]) -> None:
    with _lock:
        on = {name: each for name, each in registry.items() if states.get(name, each._enabled)}
        active[:] = _in_order(on)
        for name, state in states.items():
            registry[name]._enabled = state
        refresh()


def _in_order(on: Mapping[str, Extension]) -> list[Extension]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for name, extension in on.items():
        for needed in extension._requires:
            if needed in registry and needed not in on:
                raise GraftError(f"{name} requires {needed}, which would be off")
        sorter.add(name, *on.keys() & {*extension._after, *extension._requires})
        for later in on.keys() & set(extension._before):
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
    return [on[name] for name in order]


def refresh() -> None:
    """Brings Triton and PyTorch in line with the extensions."""
    from . import _install

    _install.install()
    with _lock:
        _apply_patchers()
        _install.invalidate_kernels()


def _apply_patchers() -> None:
    # In order of import, so that a new extension does not make the others patch again.
    wanted = [
        (patcher, repr(extension._options))
        for extension in registry.values()
        if extension._enabled
        for patcher in extension._patchers
    ]
    while [key for key, _ in _applied] != wanted[: len(_applied)]:
        _applied.pop()[1]._revert()
    for key in wanted[len(_applied) :]:
        _applied.append((key, Patch()))
        key[0](_applied[-1][1])


def cache_key() -> str:
    """Differs whenever the extensions could compile a kernel differently; empty if none is on."""
    parts = [extension._fingerprint() for extension in active if extension._in_cache_key]
    if not parts:
        return ""
    return digest_text("".join([digest_file(HOST), digest_package(__package__), *parts]))


Snapshot = list[tuple[str, str, bool, dict[str, Any]]]


def snapshot() -> Snapshot:
    """What another process needs to get the same extensions."""
    return [
        (name, extension._module, extension._enabled, extension._options)
        for name, extension in registry.items()
        if not extension._unique
    ]


def restore(wanted: Snapshot) -> None:
    if wanted == snapshot():
        return
    for name, module, _, options in wanted:
        importlib.import_module(module)
        registry[name]._options = options
    switch(dict.fromkeys(registry, False) | {name: on for name, _, on, _ in wanted})
