"""Reads the file that --graft-exclude names."""

import dataclasses
import fnmatch
from collections.abc import Iterator
from pathlib import Path

import pytest


@dataclasses.dataclass(frozen=True)
class Exclusion:
    """`pattern` is FILE::TEST, with or without [PARAMETERS]. `*` stands for any text."""

    pattern: str
    reason: str
    where: str

    @property
    def file(self) -> str:
        return self.pattern.partition("::")[0]

    def matches(self, item: pytest.Item) -> bool:
        name = f"{item.path.name}::{item.nodeid.partition('::')[2]}"
        if "[" not in self.pattern:
            name = name.partition("[")[0]
        return fnmatch.fnmatchcase(name, self.pattern.replace("[", "[[]"))


def read_exclusions(path: Path) -> Iterator[Exclusion]:
    try:
        lines = path.read_text().splitlines()
    except OSError as error:
        raise pytest.UsageError(f"--graft-exclude: {error}") from None
    for number, line in enumerate(lines, 1):
        pattern, _, reason = (part.strip() for part in line.partition("#"))
        if pattern and not (reason and "::" in pattern):
            raise pytest.UsageError(f"{path}:{number}: expected `FILE::TEST  # reason`")
        if pattern:
            yield Exclusion(pattern, reason, f"{path}:{number}")
