"""Holds the results of a suite with the new Triton against those with the old."""

import collections
import dataclasses
import re
from collections.abc import Iterator

from .. import _faults
from .._faults import Fault, tracebacks
from .._portable.trace import Record
from .causes import CURES as CURES
from .causes import Finding, result_key, summarize
from .logs import EVERYTHING, Run

_NOT_RAISED = re.compile(r"DID NOT RAISE|not raised")
_LAUNCH = re.compile(r"(\w+)\[[^=\n]*\]\(")
_VALUES = re.compile(r"close|equal|Equal|\.all\(|Mismatch")


def member(test: str) -> Record:
    return {"id": test, "name": test or "(the whole command)"}


def result_of(test: str, run: Run) -> Record:
    """A test that was not collected fares as its class, file or folder or the whole suite did."""
    if test in run.results:
        return run.results[test]
    path = test.partition("[")[0]
    owners = [path[: each.start()] for each in re.finditer("::|/", path)][::-1]
    # JUnit XML does not tell a folder from a file.
    for name in (x for owner in [*owners, "."] for x in (owner, f"{owner}.py")):
        if run.outcome(name) in ("uncollected", "skipped"):
            return run.results[name]
    return (
        run.results[EVERYTHING] if run.outcome(EVERYTHING) == "failed" else {"outcome": "missing"}
    )


def faults_of(test: str, run: Run) -> list[Fault]:
    failures = result_of(test, run).get("failures", ())
    return [fault for each in failures for fault in _faults.all_of(each, test.partition("[")[0])]


def _raised_in(test: str, run: Run) -> dict[str, Fault]:
    failures = ({"status": "error", "text": "", "chains": [x]} for x in run.of(test).raised)
    return {x.key: x for x in map(_faults.of_result, failures) if x.is_explained}


def _behind(fault: Fault, test: str, old: Run, new: Run) -> Fault:
    """An error that the test or a library caught, and that only one of the runs had."""
    before, after = _raised_in(test, old), _raised_in(test, new)
    if fresh := [each for key, each in after.items() if key not in before]:
        return fresh[0]
    gone = [each for key, each in before.items() if key not in after]
    if gone and _NOT_RAISED.search(fault.message):
        message = f"it no longer raises {gone[0].message}"
        return Fault("error", message, gone[0].at_fault, f"no longer {gone[0].key}")
    return fault


def _by_listing(fault: Fault, test: str, new: Run) -> Fault:
    """A report does not say what was launched, but pytest's listing of the test may show it."""
    link = tracebacks.parse(result_of(test, new)["failures"][0]["text"])[0]
    kernels = set(_LAUNCH.findall(link.listing))
    if len(kernels) != 1 or not _VALUES.search(f"{link.message} {link.frames[:1]}"):
        return fault
    (name,) = kernels
    if re.search(rf"def {name}\(|\b{name} = |def \w+\([^)]*\b{name}\b", link.listing):
        return fault  # The name is this test's own.
    kernel = f"{test.partition('::')[0]}::{name}"
    return Fault("result", "", f"the kernel {name}", result_key(kernel), kernel=kernel)


def findings(old: Run, new: Run) -> Iterator[Finding]:
    # All the tests of a file that cannot be collected share one result.
    known: dict[int, list[Fault]] = {}
    for test in sorted(old.results):
        result = result_of(test, new)
        if old.outcome(test) != "passed" or "failures" not in result:
            continue
        if id(result) not in known:
            known[id(result)] = faults_of(test, new)
        for fault in known[id(result)]:
            if not fault.is_explained:
                fault = _behind(fault, test, old, new)
            if fault.is_check and new.seen is None:
                fault = _by_listing(fault, test, new)
            yield fault, member(test)


def _doubt(test: str, old: Run, new: Run) -> str:
    before, after = result_of(test, old), result_of(test, new)
    if before["outcome"] == "passed":
        if after["outcome"] == "skipped":
            return f"it passed before, and is now skipped: {after['reason']}".rstrip(": ")
        if after["outcome"] in ("missing", "unreached"):
            return "it passed before, and is now missing or was not reached"
        has_stopped = old.of(test).has_launched_itself and not new.of(test).launched
        if after["outcome"] == "passed" and has_stopped:
            return "it launched kernels before, and now passes without launching any"
    elif after["outcome"] != "passed":
        timeouts = map(_faults.is_inconclusive, before.get("failures", ()))
        if before["outcome"] == "unreached" or any(timeouts):
            return "the old run timed out on it, or stopped before it"
        if new.outcome(test) == "failed" and "failures" not in before:
            return f"it did not run before, and now fails: {faults_of(test, new)[0].message}"
    return ""


def _lost_modules(old: Run, new: Run) -> list[str]:
    """Code that probes for a module takes its removal quietly."""
    names = ", ".join(sorted(new.lacking - old.lacking))
    return [f"tests may have stopped because a module is gone: {names}"] if names else []


def summary(old: Run, new: Run) -> Record:
    """What was compared, and all that was not."""
    tests = collections.defaultdict(list)
    for test in sorted(old.results):
        tests[old.outcome(test)].append(test)
    has_failed = [test for test, each in new.results.items() if each["outcome"] == "failed"]
    # A failure of the whole suite has been laid to each of its tests.
    others = [test for test in has_failed if test not in old.results and test != EVERYTHING]
    doubts = {x: why for x in [*sorted(old.results), *others] if (why := _doubt(x, old, new))}
    failed = [test for test in tests["failed"] + tests["uncollected"] if test not in doubts]
    failures = [(faults_of(test, old)[0], member(test)) for test in failed]
    # Each test that fails a check of its own would take a line.
    failures = [
        (
            dataclasses.replace(x, message="a check fails", at_fault="", key="")
            if x.is_check
            else x,
            y,
        )
        for x, y in failures
    ]
    skips = collections.defaultdict(list)
    for test in tests["skipped"]:
        skips[old.results[test]["reason"] or "no reason given"].append(test)
    idle = [test for test in tests["passed"] if not old.of(test).launched]
    not_run = [test for test in tests["passed"] if test in doubts]
    return {
        "notes": _lost_modules(old, new) if not_run else [],
        "compared": len(tests["passed"]),
        "failing_before": len(failed),
        "failed_before": summarize(failures, "tests"),
        "skipped": [
            {"reason": reason, "count": len(names), "tests": names}
            for reason, names in sorted(skips.items(), key=lambda each: -len(each[1]))
        ],
        "launched_nothing": None if old.seen is None else idle,
        "only_compiled": sum(old.of(x).has_compiled or bool(old.of(x).raised) for x in idle),
        "not_run": not_run,
        "unjudged": [{**member(test), "reason": why} for test, why in doubts.items()],
    }
