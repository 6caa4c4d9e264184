"""Counts the launches of each test, and names the tests that passed with none."""

import collections
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from triton_graft import cards

from .._errors import KernelError
from .._tally import Tally

MARKER = "graft_no_launch"
FLAG = "--graft-require-launch"
_MAX_LISTED = 20
_at_start = pytest.StashKey[int]()
_is_idle = pytest.StashKey[bool]()
_objection = pytest.StashKey[str]()
#: The starts of the names of packages that catch a kernel's error on a test's behalf.
_EXPECTING = "_pytest", "unittest", "contextlib", "triton_graft"


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _if_swallowed(error: KernelError, item: pytest.Item) -> str:
    """A library that falls back on any exception would hide what checked mode has found."""
    if not (catch := error.__traceback__):
        return ""
    file, module = catch.tb_frame.f_code.co_filename, catch.tb_frame.f_globals.get("__name__", "")
    if Path(file) in (item.path, Path(item.reportinfo()[0])) or module.startswith(_EXPECTING):
        return ""
    return f"{type(error).__name__}: {error}\nThe error was caught at {file}:{catch.tb_lineno}."


class LaunchCounter:
    """Its counts travel on the reports, so that those of xdist's workers reach the summary."""

    def __init__(self, config: pytest.Config, tally: Tally) -> None:
        self._config, self._tally = config, tally
        #: The fixtures whose present value a kernel helped to make.
        self._launching_fixtures: set[Any] = set()
        self._launches = self._tests = 0
        self._passed: set[str] = set()
        self._idle: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        before = self._tally.count()
        self._launching_fixtures.discard(fixturedef)
        value = yield
        # One kernel that warms up a whole module says nothing of its tests.
        is_general = getattr(fixturedef, "_autouse", False) and fixturedef.scope not in (
            "function",
            "class",
        )
        if self._tally.count() > before and not is_general:
            self._launching_fixtures.add(fixturedef)
        return value

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        item.stash[_at_start], item.stash[_is_idle] = self._tally.count(), False
        item.stash[_objection] = ""
        self._tally.errors.clear()
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        before = self._tally.count()
        yield
        fixtures = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
        item.stash[_is_idle] = (
            self._tally.count() == before
            and self._launching_fixtures.isdisjoint(fixtures)
            and not item.get_closest_marker(MARKER)
        )
        if item.stash[_is_idle] and self._config.option.graft_require_launch:
            item.stash[_objection] = f"The test launched no kernel, which {FLAG} forbids."
        swallowed = filter(None, (_if_swallowed(each, item) for each in self._tally.errors))
        item.stash[_objection] = next(swallowed, item.stash[_objection])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        # An exception would count as the failure that an `xfail` expects.
        has_passed = report.when == "call" and report.passed and not hasattr(report, "wasxfail")
        if has_passed and (objection := item.stash.get(_objection, "")):
            report.outcome, report.longrepr = "failed", objection
        if report.when == "teardown" and _at_start in item.stash:
            report.graft_launches = self._tally.count() - item.stash[_at_start]
            report.graft_is_idle = item.stash[_is_idle]
        return report

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call":
            (self._passed.add if report.passed else self._passed.discard)(report.nodeid)
        launches = getattr(report, "graft_launches", 0)
        self._launches += launches
        self._tests += launches > 0
        if getattr(report, "graft_is_idle", False) and report.nodeid in self._passed:
            self._idle.append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._config.option.collectonly:
            return
        line = f"{_count(self._launches, 'kernel launch', 'kernel launches')} on the CPU"
        line += f", in {_count(self._tests, 'test', 'tests')}"
        if targets := self._config.option.graft_target:
            line += f", also compiled for {', '.join(dict.fromkeys(map(cards.name, targets)))}"
        terminalreporter.section(line)
        if self._idle:
            self._list_idle(terminalreporter)

    def _list_idle(self, terminal: Any) -> None:
        idle = sorted(self._idle)
        terminal.line(
            f"{len(idle):,} of {_count(len(self._passed), 'passing test', 'passing tests')} "
            f"launched no kernel ({FLAG} fails them):",
            yellow=True,
        )
        if len(idle) > _MAX_LISTED and self._config.option.verbose < 1:
            functions = collections.Counter(name.partition("[")[0] for name in idle)
            idle = [name + f" ({count} cases)" * (count > 1) for name, count in functions.items()]
            if len(idle) > _MAX_LISTED:
                idle[_MAX_LISTED:] = [f"and {len(idle) - _MAX_LISTED:,} more, which -v lists"]
        for name in idle:
            terminal.line(f"  {name}")
