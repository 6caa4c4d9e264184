"""Finds what cures a cause, by running its tests again with an extension lent to the new side."""

import collections
import dataclasses
from collections.abc import Sequence

from .. import _cli, _installed
from .._runner import Environment
from . import tests
from .causes import Cause, group
from .logs import Run
from .suites import Suite

_MAX_NOTES = 3


def _what_remains(sample: Sequence[str], plain: Run, helped: Run, extension: str) -> list[str]:
    """One cause can hide another."""
    findings = [
        (fault, tests.member(test))
        for test in sample
        for fault in tests.faults_of(test, helped)[:1]
        if fault.key not in {each.key for each in tests.faults_of(test, plain)}
    ]
    return [
        f"with {extension}, {_cli.count(len(each.members), 'test')} failed in another way: "
        f"{each.fault.message}"
        for each in group(findings)[:_MAX_NOTES]
    ]


def try_on(causes: Sequence[Cause], suite: Suite, side: Environment, plain: Run, size: int) -> None:
    """Tries each cure on up to `size` tests of each uncured cause. `plain` is the run with none."""
    cured: dict[str, list[str]] = collections.defaultdict(list)
    for name in filter(_installed.extensions().get, tests.CURES):
        samples = [
            (cause, [each["id"] for each in cause.members[:: -(-len(cause.members) // size)]])
            for cause in causes
            if not cause.is_cured
        ]
        if not samples:
            break
        helped = dataclasses.replace(side, lent=(*side.lent, name))
        run = suite.run(helped, f"trying {name}", [test for _, each in samples for test in each])
        for cause, sample in samples:
            passing = [test for test in sample if run.outcome(test) == "passed"]
            cause.cures[name] = len(passing), len(sample)
            cause.notes += _what_remains(sample, plain, run, name)
            cured[cause.fault.id] += passing
    # A test that is flaky, or that needs another to run first, would seem cured by anything.
    controls = {name: passing[0] for name, passing in cured.items() if passing}
    if controls:
        run = suite.run(side, "confirming the cures", controls.values())
        for cause in causes:
            if run.outcome(controls.get(cause.fault.id, "none")) == "passed":
                cause.cures.clear()
                cause.notes.append(
                    f"{controls[cause.fault.id]} passed when it was run again with no cure, so it "
                    "is flaky or depends on other tests"
                )
