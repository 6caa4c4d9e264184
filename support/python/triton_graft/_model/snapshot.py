"""The extensions and their options at one moment. A compilation's key and steps come from one."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator
from typing import TypeVar

from .._keys.digest import digest_file, digest_package, digest_text
from .._paths import HOST, PACKAGE
from .definition import Definition, Patcher

_Value = TypeVar("_Value")


class Snapshot:
    """Immutable, and made by `of` alone, so that equal snapshots are one object."""

    _made: dict[object, Snapshot] = {}

    def __init__(
        self,
        extensions: tuple[Definition, ...],
        patchers: tuple[tuple[Patcher, str], ...],
        libraries: tuple[str, ...],
    ) -> None:
        #: Those that are on, in the order in which they run.
        self.extensions = extensions
        #: With the options that each sees, in the order in which they are applied.
        self.patchers = patchers
        self.launch_facts = frozenset(fact for each in extensions for fact in each.launch_facts)
        self.launch_options = {it.name: it for each in extensions for it in each.launch_options}
        parts = [each.fingerprint() for each in extensions if each.in_cache_key]
        #: Differs whenever a kernel could compile differently; empty if it is as stock.
        self.key = digest_text(repr((parts, libraries, digest_package(PACKAGE)))) * bool(parts)

    @classmethod
    def of(
        cls, extensions: tuple[Definition, ...], patchers: tuple[tuple[Patcher, str], ...]
    ) -> Snapshot:
        keyed = [each for each in extensions if each.in_cache_key]
        libraries = [digest for each in keyed for digest in each.library_digests()]
        digests = (digest_file(HOST), *libraries) if keyed else ()
        parts = (dataclasses.replace(each, options=each.options_text) for each in extensions)  # type: ignore[arg-type]
        identity = (*parts, patchers, digests)
        return cls._made.get(identity) or cls._made.setdefault(
            identity, cls(extensions, patchers, digests)
        )

    def with_present_libraries(self) -> Snapshot:
        """Itself, unless a plugin has been rebuilt: the host reads them anew for each kernel."""
        return self.of(self.extensions, self.patchers)

    def find(self, name: str) -> Definition | None:
        return next((each for each in self.extensions if each.name == name), None)

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self


EMPTY = Snapshot.of((), ())

#: What the extensions are now. The registry sets it.
latest = EMPTY
#: What this thread is compiling or patching with.
pinned: contextvars.ContextVar[Snapshot | None] = contextvars.ContextVar("pinned", default=None)


@contextlib.contextmanager
def setting(variable: contextvars.ContextVar[_Value], value: _Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
