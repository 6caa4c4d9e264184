"""Runs a test suite written for a GPU on the CPU: `pytest -p triton_graft_cpu.pytest_plugin`."""

import argparse
import collections
import importlib.util
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from triton.backends.compiler import GPUTarget

from triton_graft import Patch, cards, system

from .. import _cards, redirect_cuda
from .._pretend import KEEP_TARGET
from .._tally import Tally
from . import _launches, _timeouts
from ._autotune import UntimedTuning
from ._exclusions import Exclusion, read_exclusions, require_tests

__all__: list[str] = []

_EXCLUDED = "excluded: "
_CHECK = "GRAFT_CPU_CHECK"
_tuning = pytest.StashKey[UntimedTuning]()
_exclusions = pytest.StashKey[list[Exclusion]]()
_patch = pytest.StashKey[Patch]()
_queries = pytest.StashKey[Patch]()
_tally = pytest.StashKey[Tally]()


def _parse_targets(text: str) -> list[GPUTarget]:
    try:
        return cards.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graft", "Triton kernels on the CPU")
    group.addoption(
        "--graft-autotune",
        choices=("first", "every", "timed"),
        default="first",
        help="use the first configuration (the default), repeat each test with every "
        "configuration, or time them as Triton does",
    )
    group.addoption(
        "--graft-check",
        action="store_true",
        default=None,
        help=f"run kernels in checked mode, which is the default unless {_CHECK} is off",
    )
    group.addoption(
        "--no-graft-check",
        action="store_false",
        dest="graft_check",
        default=None,
        help="run kernels unchecked",
    )
    group.addoption(
        "--graft-redirect-cuda",
        action="store_true",
        help="run CUDA code on the CPU, by pretending to have a GPU",
    )
    group.addoption(
        _launches.FLAG,
        action="store_true",
        help=f"fail each test that launches no kernel, unless it is marked {_launches.MARKER}",
    )
    group.addoption(
        "--graft-target",
        type=_parse_targets,
        action="extend",
        metavar="TARGET,...",
        help="also compile each launched kernel for these cards, such as cuda:90,hip:gfx942, and "
        "fail the test if it would not compile or launch there",
    )
    group.addoption(
        "--graft-exclude",
        type=Path,
        metavar="FILE",
        help="skip the tests that FILE lists, as lines of `PATTERN  # reason`",
    )


def _set_up(config: pytest.Config, options: argparse.Namespace) -> None:
    patch = config.stash[_patch] = Patch()
    config.add_cleanup(patch.undo)
    config.stash[_tally] = Tally(patch)
    is_checked = options.graft_check
    if is_checked is None:
        is_checked = not os.environ.get(_CHECK) or system.is_on(_CHECK)
    if is_checked != system.is_on(_CHECK):  # A value that is on may name the checks.
        patch.item(os.environ, _CHECK, str(int(is_checked)))
    workers = os.environ.get("PYTEST_XDIST_WORKER_COUNT")
    if workers and "OMP_NUM_THREADS" not in os.environ:
        patch.item(os.environ, "OMP_NUM_THREADS", str(max(1, system.usable_cpus() // int(workers))))
    if options.graft_target:
        _cards.hold_launches_against(patch, options.graft_target)
    queries = config.stash[_queries] = Patch()
    patch.on_undo(queries.undo)
    if options.graft_redirect_cuda:
        redirect_cuda()
    elif importlib.util.find_spec("torch"):
        from . import _torch

        _torch.answer_device_queries(queries)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A suite's conftest.py imports its library, which asks about the device at once."""
    _set_up(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    if _patch not in config.stash:  # A conftest.py has loaded the plugin.
        _set_up(config, config.option)
    # Triton's own suite, and those modelled on it, take the tensors' device as an option.
    if getattr(config.option, "device", None) == "cuda":
        # They test the compiler, and would look for PTX if the target were NVIDIA's.
        config.stash[_patch].item(os.environ, KEEP_TARGET, os.environ.get(KEEP_TARGET, "1"))
        config.stash[_queries].undo()
        redirect_cuda()
    config.addinivalue_line("markers", f"{_launches.MARKER}: the test need not launch a kernel")
    config.pluginmanager.register(_launches.LaunchCounter(config, config.stash[_tally]))
    _timeouts.describe_kernels(config.stash[_patch])
    if config.option.graft_autotune != "timed":
        config.stash[_tuning] = UntimedTuning(config.stash[_patch])
    if config.option.graft_exclude is not None:
        config.stash[_exclusions] = list(read_exclusions(config))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    unmatched = []
    for exclusion in config.stash.get(_exclusions, []):
        matched = [item for item in items if exclusion.matches(item)]
        if not matched:
            unmatched.append(exclusion)
        for item in matched:
            item.add_marker(pytest.mark.skip(reason=_EXCLUDED + exclusion.reason), append=False)
    require_tests(config, items, unmatched)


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
