"""All that one extension is, as an immutable value."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .._keys import description
from .._keys.digest import digest_file, digest_package
from .._keys.imports import digest_modules, is_followed
from .._patch import Patch
from .hidden import HiddenArgument
from .launch_option import LaunchOption
from .steps import Step

Patcher = Callable[[Patch], object]


@functools.cache
def _digest_sources(module: str) -> list[str]:
    """Of a module's package and what it imports, when first asked: Python reads them once."""
    return [digest_package(module), *digest_modules(filter(is_followed, [module]))]


@dataclasses.dataclass(frozen=True)
class Definition:
    """A change to the extension makes a new one."""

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
    launch_facts: frozenset[str] = frozenset()
    hidden_arguments: tuple[HiddenArgument, ...] = ()
    launch_options: tuple[LaunchOption, ...] = ()
    steps: tuple[Step, ...] = ()
    patchers: tuple[Patcher, ...] = ()
    #: Set if importing `module` would not make this extension again, in another process.
    unique: str = ""

    @functools.cached_property
    def options_text(self) -> str:
        """`repr` alone cuts arrays short, rounds, and says nothing of what a function does."""
        options = sorted(self.options.items())
        return repr(options) + description.digest(options)

    def library_digests(self) -> tuple[str, ...]:
        return tuple(digest_file(path) for path in (self.plugin, self.native_library) if path)

    def fingerprint(self) -> str:
        """Stands for all but the libraries, in any process."""
        steps = [
            (step.name, step.at, step.anchors, step.targets, callable(step.options) or step.options)
            for step in self.steps
        ]
        functions = [each for s in self.steps for each in (s.function, s.when, s.options)]
        functions += [option.check for option in self.launch_options]
        modules = {getattr(each, "__module__", None) for each in (*functions, *self.patchers)}
        sources = [_digest_sources(each) for each in sorted({self.module, *filter(None, modules)})]
        launch = sorted(self.launch_facts), [(it.name, it.type) for it in self.hidden_arguments]
        counts = self.unique, len(self.patchers)
        return repr((self.name, sources, counts, steps, launch, self.options_text))
