"""Traces tests that fail on a value to the kernel that gave it, by running them again closely."""

import collections
from collections.abc import Sequence

from .._check import variants
from .._portable.trace import Record
from .._runner import Environment
from . import translation
from .causes import Finding
from .logs import Run
from .suites import Suite

#: How many tests stand for those that fail in one place after launching the same kernels.
_SAMPLE = 3
#: How many passing tests are run again, to learn which changes in the IR are harmless.
_CONTROLS = 20
#: A launch that changes by less than this share of the test's largest change has only rounded.
_ROUNDING = 0.01


def _distance(first: Sequence[Record], second: Sequence[Record]) -> float:
    """Between what two launches wrote, as a share of its size."""

    def of_tensor(a: Record, b: Record) -> float:
        # Memory that was never written differs in the whole, and a value that was there already
        # differs in what was changed. Only a real difference shows in both.
        parts = zip(a["whole"], b["whole"], a["changed"], b["changed"])
        gap = max(min(abs(w - x), abs(y - z)) for w, x, y, z in parts)
        return float(gap and gap / max(a["scale"], b["scale"]))

    return max(map(of_tensor, first, second), default=0.0)


def _launches(test: str, old: Run, again: Run, new: Run) -> list[tuple[str, float]]:
    """Each kernel and how far its result has moved, for as long as the runs can be compared."""
    found = []
    for before, repeated, after in zip(*(run.of(test).samples for run in (old, again, new))):
        noise = _distance(before[1], repeated[1])
        if not before[0] == repeated[0] == after[0] or noise > _ROUNDING:
            break
        distance = _distance(before[1], after[1])
        found.append((after[0], distance * (distance > 4 * noise)))
    return found


class _Inquiry:
    def __init__(self, suite: Suite, old: Environment, new: Environment) -> None:
        self._suite, self._old, self._new = suite, old, new
        #: By test. It is "" if no kernel is known to be at fault.
        self.kernels: dict[str, str] = {}
        self._right: set[str] = set()
        self._outlines: tuple[dict[str, list[Record]], ...] = {}, {}
        self._passes: list[str] = []

    def examine(self, tests: Sequence[str], controls: Sequence[str] = ()) -> None:
        old, again, new = (
            self._suite.run(side, f"tracing wrong values, {label}", chosen, closely=True)
            for side, label, chosen in (
                (self._old, "old", [*tests, *controls]),
                (self._old, "old again", tests),
                (self._new, "new", [*tests, *controls]),
            )
        )
        for known, run in zip(self._outlines, (old, new)):
            for kernel, outlines in run.outlines.items():
                known.setdefault(kernel, []).extend(outlines)
        self._passes += new.passes
        for test in controls:
            # A test may pass although a result has changed.
            pairs = zip(old.of(test).samples, new.of(test).samples)
            self._right.update(b[0] for a, b in pairs if _distance(a[1], b[1]) < _ROUNDING)
        for test in tests:
            self.kernels[test] = ""
            if (old.outcome(test), new.outcome(test)) == ("passed", "failed"):
                self._judge(test, _launches(test, old, again, new), new)

    def _judge(self, test: str, launches: Sequence[tuple[str, float]], new: Run) -> None:
        largest = max((distance for _, distance in launches), default=0.0)
        for kernel, distance in launches:
            if distance > _ROUNDING * min(largest, 1):
                self.kernels[test] = kernel
                return
            self._right.add(kernel)
        seen = new.of(test)
        # Its inputs are not repeatable, but there is only one kernel to suspect.
        if len(seen.launched) == 1 and (not launches or len(launches) < len(seen.samples)):
            self.kernels[test] = seen.launched[0]

    def _guilty_passes(self) -> dict[str, str]:
        tests = {kernel: test for test, kernel in self.kernels.items() if kernel}
        cures = collections.defaultdict(list)
        for name in variants.suspects(self._passes) if tests else ():
            label = f"trying without {name}"
            run = self._suite.run(self._new, label, tests.values(), closely=True, without=name)
            for kernel, test in tests.items():
                if run.outcome(test) == "passed":
                    cures[kernel].append({"skip": name})
        return {kernel: variants.blame(each) for kernel, each in cures.items()}

    def explain(self, findings: Sequence[Finding]) -> list[Finding]:
        wrong = set(filter(None, self.kernels.values()))
        old, new = self._outlines
        faults = translation.blame(wrong, self._right, old, new, self._guilty_passes())
        return [
            (fault if fault.is_explained else faults.get(self.kernels.get(x["id"], ""), fault), x)
            for fault, x in findings
        ]


def _controls(before: Run, after: Run) -> list[str]:
    tests = {
        tuple(after.of(test).launched): test
        for test in after.results
        if before.outcome(test) == after.outcome(test) == "passed" and after.of(test).launched
    }
    return list(tests.values())[:: -(-len(tests) // _CONTROLS) or 1]


def explain(
    findings: Sequence[Finding], suite: Suite, sides: Sequence[Environment], runs: Sequence[Run]
) -> list[Finding]:
    """Replaces each fault that does not point at Triton, if a kernel's result lies behind it."""
    alike = collections.defaultdict(list)
    for fault, member in findings:
        launched = runs[1].of(member["id"]).launched
        if launched and not fault.is_explained:
            alike[fault.key, frozenset(launched)].append(member["id"])
    if not alike:
        return list(findings)
    inquiry = _Inquiry(suite, *sides)
    samples = {key: tests[:: -(-len(tests) // _SAMPLE)] for key, tests in alike.items()}
    inquiry.examine([test for each in samples.values() for test in each], _controls(*runs))
    undecided = []
    for key, tests in alike.items():
        verdicts = {inquiry.kernels[test] for test in samples[key]}
        rest = [test for test in tests if test not in inquiry.kernels]
        # With several kernels, other parameters may show another to be wrong.
        if len(verdicts) == 1 and (len(key[1]) == 1 or verdicts == {""}):
            inquiry.kernels.update(dict.fromkeys(rest, *verdicts))
        else:
            undecided += rest
    if undecided:
        inquiry.examine(undecided)
    return inquiry.explain(findings)
