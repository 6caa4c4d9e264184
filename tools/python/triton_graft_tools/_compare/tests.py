"""Finds the causes of the tests that passed with the old Triton and fail with the new."""

import shlex
from collections.abc import Iterator, Sequence

from .. import _faults, _installed
from .._portable.trace import Record
from .._runner import Environment
from .causes import CURES, Cause, group
from .suites import EVERYTHING, Results, Suite

#: How many of a cause's tests a cure is tried on.
_SAMPLE = 20
_MAX_COMMAND = 50_000


def _result_of(test: str, results: Results) -> Record | None:
    """A test that could not be collected fails as its file, its folder or the whole suite did."""
    if test in results:
        return results[test]
    for name, result in results.items():
        if result["outcome"] == "uncollected" and test.startswith((f"{name}::", f"{name}/")):
            return result
    whole = results.get(EVERYTHING)
    return whole if whole and whole["outcome"] == "failed" else None


def _failures(tests: Sequence[str], new: Results) -> Iterator[tuple[_faults.Fault, Record]]:
    broken = {test: each for test, each in new.items() if each["outcome"] == "uncollected"}
    broken.update({EVERYTHING: new[EVERYTHING]} if EVERYTHING in new else {})
    for test in tests:
        result = new.get(test) or _result_of(test, broken)
        if result and result["outcome"] in ("failed", "uncollected"):
            function = test.partition("[")[0].rpartition("::")[2]
            yield _faults.of_result(result, function), {"id": test or "(the whole command)"}


def _command(python: str, tests: Sequence[str]) -> str:
    text = shlex.join([python, "-m", "pytest", *tests])
    if len(text) > _MAX_COMMAND:
        return shlex.join([python, "-m", "pytest", *dict.fromkeys(t.split("[")[0] for t in tests)])
    return text


def compare(old: Results, new: Results, python: str) -> tuple[list[Cause], Record]:
    passed = sorted(test for test, each in old.items() if each["outcome"] == "passed")
    causes = group(_failures(passed, new))
    for cause in causes:
        tests = [each["id"] for each in cause.members]
        cause.reproducer, cause.rerun = _command(python, tests[:1]), _command(python, tests)
    failing = {each["id"] for cause in causes for each in cause.members}
    not_run = [
        test
        for test in passed
        if test not in failing and new.get(test, {}).get("outcome") != "passed"
    ]
    reasons = dict.fromkeys(not_run, "it passed before, and is now skipped or not run")
    for test, result in old.items():
        is_in_doubt = result["outcome"] == "unreached" or _faults.is_inconclusive(result)
        if is_in_doubt and new.get(test, {}).get("outcome") != "passed":
            reasons[test] = "the old run timed out on it, or stopped before it"
    summary = {
        "compared": len(passed),
        "failing_before": sum(
            each["outcome"] in ("failed", "uncollected") and test not in reasons
            for test, each in old.items()
        ),
        "not_run": not_run,
        "unjudged": [{"id": test, "name": test, "reason": why} for test, why in reasons.items()],
    }
    return causes, summary


def try_cures(causes: Sequence[Cause], suite: Suite, python: str) -> None:
    for name in filter(_installed.extensions().get, CURES):
        samples = [
            (cause, [each["id"] for each in cause.members[:: -(-len(cause.members) // _SAMPLE)]])
            for cause in causes
            if not any(cured == tried for cured, tried in cause.cures.values())
        ]
        if not samples:
            return
        tests = [test for _, sample in samples for test in sample]
        results = suite.run(Environment(python, lent=(name,)), f"trying {name}", only=tests)
        for cause, sample in samples:
            outcomes = [results.get(t, results.get(EVERYTHING, {})).get("outcome") for t in sample]
            cause.cures[name] = outcomes.count("passed"), len(sample)
