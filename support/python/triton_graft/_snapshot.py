"""The extensions and their options at one moment. A compilation's key and steps come from one."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import _description
from ._digest import digest_file, digest_package, digest_text
from ._host import HOST
from ._imports import digest_modules, is_followed
from ._patch import Patch

if TYPE_CHECKING:
    from ._steps import Step

Patcher = Callable[[Patch], object]
_Value = TypeVar("_Value")


@functools.cache
def _digest_sources(module: str) -> list[str]:
    """Of a module's package and what it imports, when first asked: Python reads them once."""
    return [digest_package(module), *digest_modules(filter(is_followed, [module]))]


@dataclasses.dataclass(frozen=True)
class Definition:
    """All that one extension is. A change to the extension makes a new one."""

    name: str
    module: str
    options: Mapping[str, Any]
    plugin: Path | None = None
    native_library: Path | None = None
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    only_warns: bool = False
    in_cache_key: bool = True
    asks_of_overlap: bool = False
    steps: tuple[Step, ...] = ()
    patchers: tuple[Patcher, ...] = ()
    #: Set if importing `module` would not make this extension again, in another process.
    unique: str = ""

    @functools.cached_property
    def options_text(self) -> str:
        """`repr` alone cuts arrays short, rounds, and says nothing of what a function does."""
        options = sorted(self.options.items())
        return repr(options) + _description.digest(options)

    def library_digests(self) -> tuple[str, ...]:
        return tuple(digest_file(path) for path in (self.plugin, self.native_library) if path)

    def fingerprint(self) -> str:
        """Stands for all but the libraries, in any process."""
        steps = [
            (step.name, step.at, step.anchors, step.targets, callable(step.options) or step.options)
            for step in self.steps
        ]
        functions = [each for s in self.steps for each in (s.function, s.when, s.options)]
        modules = {getattr(each, "__module__", None) for each in (*functions, *self.patchers)}
        sources = [_digest_sources(each) for each in sorted({self.module, *filter(None, modules)})]
        return repr((self.name, sources, self.unique, len(self.patchers), steps, self.options_text))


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
        self._libraries = libraries
        parts = [each.fingerprint() for each in extensions if each.in_cache_key]
        #: Differs whenever a kernel could compile differently; empty if it is as stock.
        self.key = digest_text(repr((parts, libraries, digest_package(__package__)))) * bool(parts)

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

#: What the extensions are now. `_state` sets it.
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
