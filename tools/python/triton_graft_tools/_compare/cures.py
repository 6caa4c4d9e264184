"""Finds what cures a cause, by running its tests again with an extension lent to the new side."""

import collections
import dataclasses
from collections.abc import Sequence

from .. import _cli, _installed
from .._faults.messages import family_of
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


def _named_by_their_cure(causes: Sequence[Cause], restored: dict[str, set[str]]) -> list[Cause]:
    """A change that raises no error, such as a hook that is now ignored, is known by its shim."""
    merged: dict[str, Cause] = {}
    for cause in causes:
        key, names = cause.fault.id, sorted(restored.get(cause.fault.id, ()))
        if names and cause.is_cured and not cause.fault.is_explained:
            key = " and ".join(dict.fromkeys(family_of(name, "") for name in names))
            cause.fault = dataclasses.replace(cause.fault, at_fault=key)
        if merged.setdefault(key, cause) is not cause:
            merged[key].absorb(cause)
    return sorted(merged.values(), key=lambda each: -len(each.members))


def try_on(
    causes: Sequence[Cause], suite: Suite, side: Environment, plain: Run, size: int
) -> list[Cause]:
    """Tries each cure on up to `size` tests of each uncured cause. `plain` is the run with none."""
    cured: dict[str, list[str]] = collections.defaultdict(list)
    restored: dict[str, set[str]] = {}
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
            cause.notes += dict.fromkeys(_what_remains(sample, plain, run, name))
            cured[cause.fault.id] += passing
            if shims := [run.of(test).restored for test in passing if run.of(test).restored]:
                restored[cause.fault.id] = set.intersection(*shims)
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
    return _named_by_their_cure(causes, restored)
