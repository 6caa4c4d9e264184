"""Runs an old release's own language tests on a new Triton with compat, on the CPU back end.

FOLDER is `python/test/unit/language` in a checkout of the old release. What does not pass is run
again on the old release, which tells the tests that the upgrade lost from those that need a GPU.
Both environments need Graft, PyTorch, SciPy, pytest-xdist and pytest-timeout.

This file is also the pytest plugin that chooses the tests and logs them.
"""

import argparse
import collections
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ORDERS = "GRAFT_LANGUAGE_TESTS"
#: For each test, whether it "passed", "failed" or was "skipped", and why.
Results = dict[str, tuple[str, str]]


def pytest_collection_modifyitems(items: list[Any]) -> None:
    orders = json.loads(Path(os.environ[ORDERS]).read_text())
    if orders["only"] is not None:
        only = set(orders["only"])
        items[:] = [it for it in items if {it.nodeid, it.nodeid.partition("::")[0]} & only]
    functions = collections.defaultdict(list)
    for item in items:
        functions[item.nodeid.partition("[")[0]].append(item)
    limit = orders["cases"] or len(items)
    chosen = {
        case
        for name, cases in functions.items()
        for case in random.Random(name).sample(cases, min(limit, len(cases)))
    }
    items[:] = [it for it in items if it in chosen]


def pytest_runtest_logreport(report: Any) -> None:
    is_verdict = getattr(report, "when", None) == "call" or not report.passed
    if is_verdict and "PYTEST_XDIST_WORKER" not in os.environ:
        lines = [it[1:].strip() for it in report.longreprtext.splitlines() if it.startswith("E ")]
        reason = " ".join(lines)[-400:] or report.longreprtext[-200:]
        with Path(os.environ[ORDERS]).with_name("log").open("a") as log:
            print(json.dumps([report.nodeid, report.outcome, reason]), file=log)


pytest_collectreport = pytest_runtest_logreport


def run(python: str, extensions: str, options: Any, only: list[str] | None = None) -> Results:
    with tempfile.TemporaryDirectory() as scratch:
        orders, log = Path(scratch, "orders"), Path(scratch, "log")
        cases = options.cases if only is None else None
        orders.write_text(json.dumps({"only": only, "cases": cases}))
        log.touch()
        plugins = f"-p {Path(__file__).stem} -p triton_graft_cpu.pytest_plugin -p no:cacheprovider"
        flags = "-q --tb=short --continue-on-collection-errors --graft-redirect-cuda"
        # A test that times out or crashes takes only its worker with it.
        workers = f"-n {options.jobs} --max-worker-restart=1000 --timeout-method=thread"
        command = [python, "-m", "pytest", *f"{plugins} {flags} {workers}".split()]
        command += [f"--timeout={options.timeout}", "--rootdir=.", "--confcutdir=../.."]
        command += options.pytest
        path = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
        variables = {
            ORDERS: str(orders),
            "GRAFT_EXTENSIONS": extensions,
            "GRAFT_COMPAT_WRITTEN_FOR": options.written_for,
            "GRAFT_CPU_CHECK": "0",
            "PYTHONPATH": os.pathsep.join(filter(None, path)),
        }
        process = subprocess.run(
            command, cwd=options.folder, env=os.environ | variables, capture_output=True, text=True
        )
        if process.returncode not in (0, 1):
            raise SystemExit(f"{python} stopped:\n{process.stdout[-3000:]}{process.stderr[-3000:]}")
        results: Results = {}
        for test, outcome, reason in map(json.loads, log.read_text().splitlines()):
            if results.get(test, ("passed",))[0] != "failed":
                results[test] = outcome, reason
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--old", required=True, help="the Python that has the tests' own release")
    parser.add_argument("--new", required=True, help="the Python that has the new release")
    parser.add_argument("--cases", type=int, help="sample so many cases of each test function")
    parser.add_argument("--written-for", default="", help="the tests' release, for compat")
    parser.add_argument("--stock", action="store_true", help="leave compat off")
    parser.add_argument("--jobs", default="auto")
    parser.add_argument("--timeout", type=int, default=60, help="seconds for each test")
    parser.add_argument("--pytest", action="append", default=[], help="an argument for pytest")
    options = parser.parse_args()

    start = time.monotonic()
    new = run(options.new, "cpu" if options.stock else "cpu,compat", options)
    others = [test for test, (outcome, _) in new.items() if outcome != "passed"]
    old = run(options.old, "cpu", options, others) if others else {}
    # If a file cannot be imported, all its tests are lost.
    lost = [test for test, (outcome, _) in old.items() if outcome == "passed"]
    for test in lost:
        outcome, reason = new.get(test) or new[test.partition("::")[0]]
        print(f"{test}: {outcome}: {reason}")
    passed = len(new) - len(others)
    counts = collections.Counter(outcome for outcome, _ in old.values())
    print(
        f"{passed + len(old)} tests: {passed} pass, and {len(lost)} are lost, so "
        f"{passed / max(1, passed + len(lost)):.2%} are kept. On their own release "
        f"{counts['failed']} fail too, and {counts['skipped']} are skipped. "
        f"{(time.monotonic() - start) / 60:.0f} minutes."
    )


if __name__ == "__main__":
    main()
