"""The file that --graft-exclude names."""

import dataclasses
import fnmatch
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

#: A `#` between a test's brackets is part of its parameters.
_LINE = re.compile(
    r"(?P<file>[^#]+?)\s*::\s*"
    r"(?P<test>[^#\[]+?(\[(\S|\s(?!#))*?\]|\[[^#]*?)?)\s*#\s*(?P<reason>\S.*)"
)


@dataclasses.dataclass(frozen=True)
class Exclusion:
    """`file` is the end of a path. `test` may lack its [PARAMETERS]. `*` stands for any text."""

    file: str
    test: str
    reason: str
    where: str

    @functools.cached_property
    def _test_pattern(self) -> re.Pattern[str]:
        name = ".*".join(map(re.escape, self.test.split("*")))
        return re.compile(name if "[" in self.test else f"{name}(::.*)?")

    def matches(self, item: pytest.Item) -> bool:
        name = item.nodeid.partition("::")[2]
        if "[" not in self.test:
            name = name.partition("[")[0]
        return bool(self._test_pattern.fullmatch(name)) and item.path.match(self.file)


def _location(config: pytest.Config) -> Path:
    return Path(config.invocation_params.dir, config.option.graft_exclude)


def read_exclusions(config: pytest.Config) -> Iterator[Exclusion]:
    try:
        text = _location(config).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise pytest.UsageError(f"--graft-exclude: {error}") from None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        where = f"{config.option.graft_exclude}:{number}"
        if "\0" in line or not (parts := _LINE.fullmatch(line)):
            raise pytest.UsageError(
                f"{where}: expected `FILE::TEST  # reason`, in UTF-8, not {line[:80]!r}"
            )
        file = parts["file"].replace("\\", "/")
        if file.startswith("..") or not Path(file).parts:
            file = os.path.normpath(config.invocation_params.dir / file)
        yield Exclusion(file, parts["test"], parts["reason"], where)


def _files_near(config: pytest.Config, collected: set[Path]) -> Iterator[Path]:
    skipped = config.getini("norecursedirs")
    roots = [config.rootpath, config.invocation_params.dir, _location(config).parent]
    for root in dict.fromkeys([*(each.parent for each in collected), *roots]):
        for folder, children, names in os.walk(os.path.normpath(root)):
            children[:] = [x for x in children if not any(fnmatch.fnmatch(x, y) for y in skipped)]
            yield from (Path(folder, name) for name in names)


def require_tests(
    config: pytest.Config, items: Sequence[pytest.Item], unmatched: Sequence[Exclusion]
) -> None:
    """A line may match nothing only if its file exists, and was not collected whole."""
    collected = {item.path for item in items}
    is_partial = any("::" in each for each in config.args) or config.getoption("lf", False)
    whole = set() if is_partial else collected
    for file, exclusion in {each.file: each for each in reversed(unmatched)}.items():
        if not any(x.match(file) and x not in whole for x in _files_near(config, collected)):
            raise pytest.UsageError(f"{exclusion.where}: {file}::{exclusion.test} matches no test")
