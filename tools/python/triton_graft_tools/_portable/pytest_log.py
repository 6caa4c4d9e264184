"""A pytest plugin for `graft compare`. It logs as it goes, so a crash costs one test.

It is copied next to its settings, and loaded by any Python, so it imports nothing of Graft's.
"""

import faulthandler
import hashlib
import json
import os
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

# A pytest that a test starts is not ours. Workers of xdist are.
_IS_OURS = os.environ.setdefault("GRAFT_SUITE_PROCESS", str(os.getpid())) == str(
    os.getppid() if "PYTEST_XDIST_WORKER" in os.environ else os.getpid()
)
_SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text())
_FOLDER = Path(_SETTINGS["logs"])
_NAME = f"{_SETTINGS['name']}-{os.getpid()}"
_MAX_LOG = 16000
_root = Path.cwd()


def _log(**event: Any) -> None:
    if _IS_OURS:
        with (_FOLDER / f"{_NAME}.jsonl").open("a") as file:
            print(json.dumps(event), file=file)


def _runnable(node: str) -> str:
    """A test's id as pytest takes it from the current folder."""
    file, separator, rest = node.partition("::")
    return os.path.relpath(_root / file, _SETTINGS["folder"]) + separator + rest


def pytest_configure(config: Any) -> None:
    global _root
    _root = config.rootpath


def _is_wanted(test: str) -> bool:
    number = int(hashlib.sha256(test.encode()).hexdigest()[:24], 16)
    (shard, shards), (job, jobs) = _SETTINGS["shard"], _SETTINGS["job"]
    return bool(number % shards == shard - 1 and number // shards % jobs == job)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    if _IS_OURS:
        done = set(_SETTINGS["done"])
        only = None if _SETTINGS["only"] is None else set(_SETTINGS["only"])
        names = [(_runnable(item.nodeid), item) for item in items]
        items[:] = [
            item
            for name, item in names
            if name not in done and (_is_wanted(name) if only is None else name in only)
        ]


def pytest_collection_finish(session: Any) -> None:
    if _IS_OURS:
        lines = (json.dumps(_runnable(item.nodeid)) + "\n" for item in session.items)
        (_FOLDER / f"{_NAME}.planned").write_text("".join(lines))


def _stderr_path() -> Path:
    return _FOLDER / f"{_NAME}.stderr"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    if not _IS_OURS:
        yield
        return
    _log(test=_runnable(item.nodeid), outcome="started")
    saved = os.dup(2)
    with _stderr_path().open("wb") as file:
        os.dup2(file.fileno(), 2)
        faulthandler.enable(file)
        faulthandler.dump_traceback_later(_SETTINGS["timeout"], exit=True, file=file)
        yield
        faulthandler.cancel_dump_traceback_later()
        faulthandler.disable()
    os.dup2(saved, 2)
    os.close(saved)


def _describe(error: BaseException) -> str:
    if type(error).__name__ == "CollectError" and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__ or error
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Iterator[None]:
    outcome: Any = yield
    report = outcome.get_result()
    test = _runnable(item.nodeid)
    if report.failed and _IS_OURS:
        text = _describe(call.excinfo.value) if call.excinfo else report.longreprtext
        log = report.capstderr + _stderr_path().read_text(errors="replace")
        log = log[:_MAX_LOG] + log[_MAX_LOG:][-_MAX_LOG:]
        _log(test=test, outcome="failed", status="error", text=text, log=log)
    elif report.skipped or report.when == "call":
        _log(test=test, outcome=report.outcome)


def pytest_exception_interact(node: Any, call: Any, report: Any) -> None:
    if report.when == "collect" and call.excinfo:
        text = _describe(call.excinfo.value)
        _log(test=_runnable(node.nodeid), outcome="uncollected", status="error", text=text)
