"""Runs a test suite written for a GPU on the CPU: `pytest -p triton_graft_cpu.pytest_plugin`."""

import collections
import importlib.util
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ._autotune import UntimedTuning
from ._exclusions import read_exclusions

__all__: list[str] = []

_EXCLUDED = "excluded: "
_tuning = pytest.StashKey[UntimedTuning]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graft", "Triton kernels on the CPU")
    group.addoption(
        "--graft-autotune",
        choices=("first", "every", "timed"),
        default="first",
        help="use the first configuration (the default), repeat each test with every "
        "configuration, or time them as Triton does",
    )
    group.addoption("--graft-check", action="store_true", help="run kernels in checked mode")
    group.addoption(
        "--graft-redirect-cuda",
        action="store_true",
        help='make PyTorch put tensors on the CPU when the suite says "cuda"',
    )
    group.addoption(
        "--graft-exclude",
        type=Path,
        metavar="FILE",
        help="skip the tests that FILE lists, as lines of `PATTERN  # reason`",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A suite's conftest.py imports its library, which asks about the device at once."""
    options = early_config.known_args_namespace
    if options.graft_check:
        os.environ["GRAFT_CPU_CHECK"] = "1"
    if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
        share = max(1, len(os.sched_getaffinity(0)) // int(workers))
        os.environ.setdefault("OMP_NUM_THREADS", str(share))
    if importlib.util.find_spec("torch"):
        from . import _torch

        _torch.answer_device_queries()
        if options.graft_redirect_cuda:
            _torch.CudaToCpu().__enter__()


def pytest_configure(config: pytest.Config) -> None:
    # Triton's own suite, and those modelled on it, take the tensors' device as an option.
    if getattr(config.option, "device", None) == "cuda":
        config.option.device = "cpu"
    if config.option.graft_autotune != "timed":
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        config.stash[_tuning] = UntimedTuning(patch)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.option.graft_exclude is None:
        return
    # Naming a test on the command line collects only part of its file.
    whole_files = not any("::" in argument for argument in config.args)
    files = {item.path.name for item in items}
    for exclusion in read_exclusions(config.option.graft_exclude):
        matched = [item for item in items if exclusion.matches(item)]
        if not matched and whole_files and exclusion.file in files:
            raise pytest.UsageError(f"{exclusion.where}: {exclusion.pattern} matches no test")
        for item in matched:
            item.add_marker(pytest.mark.skip(reason=_EXCLUDED + exclusion.reason), append=False)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if item.config.option.graft_autotune != "every":
        return (yield)
    tuning = item.config.stash[_tuning]
    tuning.start_test()
    try:
        yield
        while tuning.advance():
            item.runtest()
    finally:
        item.add_report_section("call", "autotuning", "\n".join(tuning.chosen))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reasons = collections.Counter(
        report.longrepr[2].partition(_EXCLUDED)[2]
        for report in terminalreporter.stats.get("skipped", [])
        if isinstance(report.longrepr, tuple) and _EXCLUDED in report.longrepr[2]
    )
    if reasons:
        terminalreporter.section(f"{reasons.total()} of the skipped tests were excluded")
        for reason, count in reasons.most_common():
            terminalreporter.line(f"{count:6} {reason}")
