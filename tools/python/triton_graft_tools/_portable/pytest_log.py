"""A pytest plugin for `graft compare`. It logs as it goes, so a crash costs one test."""

from __future__ import annotations

import contextlib
import faulthandler
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any

import pytest

from . import exceptions, observer, samples
from .observer import SETTINGS

# A pytest that a test starts is not ours. Workers of xdist are.
_IS_OURS = os.environ.setdefault("GRAFT_SUITE_PROCESS", str(os.getpid())) == str(
    os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
)
_MAX_LOG = 32_000
_MAX_FAILURES = 20
#: After one of these, each later test of the process would fail too.
_DEVICE_FAULT = re.compile(r"(CUDA|HIP) error: (?!out of memory)|Triton Error \[(CUDA|HIP)\]")

#: For the test under way: when its time is up, and the file for its stack.
_deadlines: list[tuple[float, Any]] = []


def _log(**event: Any) -> None:
    observer.log(".jsonl", **event)


def _name(node: Any) -> str:
    """An id that pytest takes from the current folder, and that both environments agree on."""
    path = str(getattr(node, "path", None) or node.fspath)
    _, separator, rest = node.nodeid.partition("::")
    if node.config.option.pyargs and "-packages/" in path:
        module = os.path.splitext(path.rpartition("-packages/")[2])[0]
        return module.replace("/", ".") + separator + rest
    return os.path.relpath(path, SETTINGS["folder"]) + separator + rest


def _is_wanted(test: str) -> bool:
    number = int(hashlib.sha256(test.encode(errors="replace")).hexdigest()[:24], 16)
    (shard, shards), (job, jobs) = SETTINGS["shard"], SETTINGS["job"]
    return bool(number % shards == shard - 1 and number // shards % jobs == job)


def _options(config: Any) -> list[str]:
    """The arguments that do not name tests. Only the parser can tell `--cov src` from `src`."""
    given, paths = list(map(str, config.invocation_params.args)), config.option.file_or_dir

    def is_path(index: int) -> bool:
        try:
            trial = [*given[:index], "graft-marker", *given[index + 1 :]]
            return "graft-marker" in config._parser.parse_known_args(trial).file_or_dir
        except Exception:  # The option before it does not take such a value.
            return False

    return [each for index, each in enumerate(given) if each not in paths or not is_path(index)]


def _start_the_clock() -> None:
    for deadline, file in _deadlines[-1:]:
        left = max(deadline - time.monotonic(), 0.01)
        faulthandler.dump_traceback_later(left, exit=True, file=file)


@contextlib.contextmanager
def _guarded(name: str) -> Iterator[None]:
    """Keeps the last words of a process that dies in this block, and ends one that hangs."""
    _log(test=name, outcome="started")
    saved = os.dup(2)
    with observer.log_path(".stderr").open("ab") as file:
        file.truncate(0)  # A process that an earlier test started may still write to it.
        os.dup2(file.fileno(), 2)
        faulthandler.enable(file)
        _deadlines.append((time.monotonic() + SETTINGS["timeout"], file))
        _start_the_clock()
        try:
            yield
        finally:
            _deadlines.pop()
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()
            os.dup2(saved, 2)
            os.close(saved)


def _failure(error: BaseException | None, report: Any) -> dict[str, Any]:
    log = exceptions.clip(report.capstderr, _MAX_LOG)
    log += exceptions.ends_of(observer.log_path(".stderr"), _MAX_LOG)
    if error is None:
        return {"status": "error", "text": report.longreprtext[:_MAX_LOG], "log": log}
    return {"status": "error", "text": "", "log": log, "chains": exceptions.chains(error)}


def _reason_to_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}".rstrip(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
    return re.sub("^Skipped:? ?", "", reason)[:300]


class _Logger:
    def __init__(self) -> None:
        self._done = set(SETTINGS["done"])
        self._result: dict[str, Any] = {}
        #: For each fixture, the test that last set it up, and what it launched.
        self._fixtures: dict[str, tuple[str | None, list[dict[str, Any]]]] = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        if not isinstance(collector, pytest.Module):
            yield
            return
        name = _name(collector)
        if name in self._done:  # It may have ended the last process.
            collector.collect = list
            yield
            return
        with _guarded(f"{name}::"):
            outcome: Any = yield
        _log(test=f"{name}::", outcome="collected")
        if outcome.get_result().skipped:
            _log(test=name, outcome="skipped", reason=_reason_to_skip(outcome.get_result()))
        observer.end_test()

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect" and call.excinfo:
            error = call.excinfo.value
            if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
                error = error.__cause__ or error.__context__ or error
            _log(test=_name(node), outcome="uncollected", failures=[_failure(error, report)])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only = None if SETTINGS["only"] is None else set(SETTINGS["only"])
        items[:] = [
            item
            for name, item in zip(map(_name, items), items)
            if name not in self._done and (_is_wanted(name) if only is None else name in only)
        ]

    def pytest_collection_finish(self, session: Any) -> None:
        lines = (json.dumps(_name(item)) + "\n" for item in session.items)
        observer.log_path(".planned").write_text("".join(lines))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        name = os.environ[observer.TEST] = _name(item)
        self._result = {"outcome": "unreached"}
        # compat warns once in a process, and each test needs to be told.
        getattr(sys.modules.get("triton_graft_compat._report"), "forget", str)()
        if SETTINGS["closely"]:
            samples.seed()
        with observer.log_path(".launch").open("wb") as file, _guarded(name):
            observer.latest_launch = file.fileno()
            yield
            observer.latest_launch = None
        observer.end_test()
        os.environ.pop(observer.TEST, None)
        failures = self._result.get("failures", [])
        roots = (chain[-1]["message"] for each in failures for chain in each.get("chains", []))
        has_faulted = any(map(_DEVICE_FAULT.search, roots))
        if has_faulted:
            kernel = observer.log_path(".launch").read_text().partition("\n")[0]
            self._result.update(ends_process=True, last_launch=kernel)
        _log(test=name, **self._result)
        with observer.log_path(".progress").open("a") as progress:
            progress.write(".")
        if has_faulted:
            os._exit(1)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if report.failed and call.excinfo:
            # On the report, which a plugin may bring back from a forked process.
            report.graft_failure = json.dumps(_failure(call.excinfo.value, report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        start = len(observer.launches)
        yield
        self._fixtures[fixturedef.argname] = os.getenv(observer.TEST), observer.launches[start:]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        """A shared fixture's launches count for each test that uses it."""
        for name in getattr(item, "fixturenames", ()):
            test, launches = self._fixtures.get(name, (None, []))
            for event in launches if test != os.getenv(observer.TEST) else ():
                observer.note(**event)

    def pytest_warning_recorded(self, warning_message: Any) -> None:
        if warning_message.category.__name__ == "CompatWarning":
            name = re.split(" is not supported| changed its", str(warning_message.message))[0]
            observer.note(restored=name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        failure = vars(report).pop("graft_failure", None)
        failures = self._result.get("failures", [])
        # Subtests are calls too. A failed teardown is mostly the wake of an earlier failure.
        if report.failed and len(failures) < (1 if report.when == "teardown" else _MAX_FAILURES):
            failures.append(json.loads(failure) if failure else _failure(None, report))
            self._result = {"outcome": "failed", "failures": failures}
        elif report.skipped and not failures:
            self._result = {"outcome": "skipped", "reason": _reason_to_skip(report)}
        elif report.passed and report.when == "call" and not failures:
            self._result = {"outcome": "passed"}


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    if not _IS_OURS:
        return
    config.pluginmanager.register(_Logger())
    # A forked child lacks the clock's thread, and would wait for it for ever.
    os.register_at_fork(
        before=faulthandler.cancel_dump_traceback_later, after_in_parent=_start_the_clock
    )
    # pytest runs nothing if it is given a test of a file that it cannot collect.
    done, folder = set(SETTINGS["done"]), SETTINGS["folder"]
    config.args[:] = [
        x for x in config.args if not x or os.path.relpath(x.partition("::")[0], folder) not in done
    ]
    if SETTINGS["only"] is not None:
        config.option.maxfail = 0
    if "PYTEST_XDIST_WORKER" not in os.environ:
        given = list(map(str, config.invocation_params.args))
        observer.log(".arguments", given=given, options=_options(config))
