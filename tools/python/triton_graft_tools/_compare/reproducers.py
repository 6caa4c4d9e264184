"""Shell commands that run some tests of a suite again, as `compare` ran them."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .._portable.trace import Record
from .._runner import Environment
from .logs import EVERYTHING
from .suites import localize

#: Those of the user's variables that are as good as options, and those that lending sets.
_VARIABLES = (
    "GRAFT_EXTENSIONS",
    "PYTHONPATH",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "TRITON_INTERPRET",
)
_MAX_COMMAND = 50_000


def _briefly(tests: Sequence[str]) -> Sequence[str]:
    """Too many tests for one command line are named by their functions, or else their files."""
    for separator in ("[", "::"):
        if sum(map(len, tests)) > _MAX_COMMAND:
            tests = list(dict.fromkeys(test.partition(separator)[0] for test in tests))
    return tests


def for_reports(tests: Sequence[str]) -> str:
    """JUnit XML does not say how the tests were run."""
    return shlex.join(["python", "-m", "pytest", *_briefly(tests)])


def _without_tests(command: Sequence[str], arguments: Sequence[Record]) -> list[str] | None:
    """None unless the command ends in pytest's own arguments, which a script's does not."""
    for each in arguments:
        start = len(command) - len(each["given"])
        is_pytest = start > 0 and Path(command[start - 1]).name in ("pytest", "py.test")
        given = [x for x, y in zip(each["given"], command[start:]) if x == y or "{junit}" in y]
        if is_pytest and given == each["given"]:
            names = dict(zip(given, command[start:]))
            return [*command[:start], *(names[option] for option in each["options"])]
    return None


def for_suite(
    command: Sequence[str], arguments: Sequence[Record], side: Environment, tests: Sequence[str]
) -> str:
    start = None if EVERYTHING in tests else _without_tests(command, arguments)
    words = localize([*start, *_briefly(tests)] if start else command, side.python)
    variables = side.prepare()
    settings = [shlex.quote(f"{x}={variables[x]}") for x in _VARIABLES if variables.get(x)]
    if "GRAFT_EXTENSIONS" in os.environ.keys() - variables.keys():
        settings.insert(0, "-u GRAFT_EXTENSIONS")
    if words[0] != side.python or not start:
        settings.append(f'PATH={shlex.quote(os.path.dirname(side.python))}:"$PATH"')
    words = [each.replace("{junit}", os.devnull) for each in words]
    return " ".join([*(["env", *settings] if settings else []), shlex.join(words)])
