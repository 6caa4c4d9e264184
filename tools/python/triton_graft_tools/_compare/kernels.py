"""Compiles and runs a trace's kernels with two Tritons."""

import argparse
import dataclasses
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from triton_graft import GraftError

from .. import _cli, _compile, _faults, _installed, _status, _targets
from .._check import variants
from .._faults import Fault
from .._faults.fault import id_of
from .._portable.trace import Record, Trace, digest
from .._reduce import reproducer
from .._runner import Environment, Runner, Task, launch_task
from . import translation
from .causes import CURES, Cause, Finding, group, result_key, summarize

#: A measure has grown if it passes both this ratio and this difference, every time.
_GROWTH = {
    "registers": ("more registers", 1.15, 8),
    "spills": ("more spills", 1.1, 16),
    "shared": ("more shared memory", 1.1, 1024),
    "compile_seconds": ("longer compile time", 1.5, 0.5),
    "kernel_us": ("slower kernels", 1.1, 2),
    "launch_us": ("slower launches", 1.25, 3),
}
_ATTEMPTS = 3
_SAMPLE = 10
#: How many right kernels are compiled again, to learn which changes in the IR are harmless.
_CONTROLS = 30
_Launch = tuple[Trace, Record, Record]


def _grown(old: Sequence[Record], new: Sequence[Record]) -> Iterator[tuple[Fault, str]]:
    if all(each["status"] == "ok" for each in [*old, *new]):
        for measure, (message, ratio, step) in _GROWTH.items():
            if measure in old[0]:
                was, now = max(e[measure] for e in old), min(e[measure] for e in new)
                if now > ratio * was and now > was + step:
                    yield Fault("growth", message, measure, measure), f"{was:.6g} to {now:.6g}"


def _key(kernel: Record) -> str:
    return f"{kernel['file']}::{kernel['name']}"


def _member(kernel: Record, target: str, detail: str = "", **extra: str) -> Record:
    name = digest([kernel["id"], target, extra])[:8]
    return {"id": name, **_cli.identify(kernel), "target": target, "detail": detail, **extra}


class Comparison:
    def __init__(self, runner: Runner, options: argparse.Namespace) -> None:
        self._runner, self._options = runner, options
        self._sides = Environment(options.old[0]), Environment(options.new[0])
        self._cases: dict[str, _compile.Case] = {}
        self._launches: dict[str, tuple[_Launch, list[str]]] = {}
        self.summary: Record = {"compared": 0, "ran": 0, "not_run": [], "unjudged": []}
        self.old_failures: list[Finding] = []
        #: The kernels that the old Triton could not compile, for some target.
        self._failing_before: set[str] = set()
        gpus = [runner.describe(side)["gpu"] for side in self._sides]
        self._on_gpu = all(gpus)

    def _doubt(self, member: Record, reason: str) -> None:
        self.summary["unjudged"].append(
            {"id": member["id"], "name": member["kernel"], "reason": reason}
        )

    def _on_both(
        self, tasks: Sequence[Task], label: str, at_once: int = 0
    ) -> list[tuple[Record, Record]]:
        """The sides take turns, so that a busy spell slows both."""
        both = [self._on(side, task) for task in tasks for side in self._sides]
        results = self._runner.run(both, label, at_once)
        return list(zip(results[::2], results[1::2]))

    @staticmethod
    def _on(side: Environment, task: Task) -> Task:
        lent = side.lent + task.environment.lent
        merged = dataclasses.replace(task.environment, python=side.python, lent=lent)
        return dataclasses.replace(task, environment=merged)

    def _repeat(
        self, makers: Sequence[Callable[[int], Task]], at_once: int = 0
    ) -> list[tuple[list[Record], list[Record]]]:
        """Each side's results. Only what looks worse is tried again."""
        runs: list[tuple[list[Record], list[Record]]] = [([], []) for _ in makers]
        pending = list(range(len(makers)))
        for attempt in range(_ATTEMPTS):
            tasks = [makers[index](attempt) for index in pending]
            label = "confirming" if attempt else "timing" if at_once else "compiling"
            for index, pair in zip(pending, self._on_both(tasks, label, at_once)):
                for results, result in zip(runs[index], pair):
                    results.append(result)
            pending = [index for index in pending if any(_grown(*runs[index]))]
        return runs

    def compile(self, cases: Sequence[_compile.Case]) -> Iterator[Finding]:
        for side in self._sides:
            _compile.require_targets(self._runner, [case[2] for case in cases], side)
        makers = [lambda attempt, c=case: _compile.task(c, attempt=attempt) for case in cases]
        for case, (old, new) in zip(cases, self._repeat(makers)):
            _, kernel, target = case
            member = _member(kernel, _targets.name(target))
            self._cases[member["id"]] = case
            if old[0]["status"] != "ok":
                self._failing_before.add(kernel["id"])
                if _faults.is_inconclusive(old[0]):
                    self._doubt(member, "the old Triton ran out of time, or was killed")
                else:
                    fault = _faults.of_result(old[0], kernel["name"])
                    self.old_failures.append((fault, {**member, "name": kernel["name"]}))
                continue
            self.summary["compared"] += 1
            if failed := next((each for each in new if each["status"] != "ok"), None):
                place = _faults.source_line(failed, kernel)
                yield _faults.of_result(failed, kernel["name"]), {**member, **place}
                continue
            if any(each["status"] != "ok" for each in old):
                self._doubt(member, "it seemed to grow, and the old Triton then failed on it")
            exceeded = dict(_compile.over_limits(old[0], target))
            for kind, detail in _compile.over_limits(new[0], target):
                if kind not in exceeded:
                    message = f"over the card's {kind.replace('_', ' ')}"
                    yield Fault("error", message, kind, kind), {**member, "detail": detail}
            for fault, detail in _grown(old, new):
                yield fault, {**member, "detail": detail}

    def _run_task(self, launch: _Launch, **extra: object) -> Task:
        """With no GPU, our CPU back end shows what has changed in the front end.

        `without` asks for a close look, less that pass. Its workers serve no other kind of task.
        """
        is_close = "without" in extra
        variables = [("OMP_NUM_THREADS", "1")] * (not self._on_gpu)
        variables += [("TRITON_ALWAYS_COMPILE", "1"), ("TRITON_DISABLE_LINE_INFO", "0")] * is_close
        environment = Environment(lent=() if self._on_gpu else ("cpu",), variables=tuple(variables))
        function = f"_portable.results:{'run_closely' if is_close else 'run'}"
        task = launch_task(function, *launch[:2], on_gpu=self._on_gpu, **extra)
        return dataclasses.replace(task, environment=environment)

    def _change_in(self, launch: _Launch, **of_the_new: str) -> Record:
        # Not in the system's temporary folder, which a cluster's machines do not share.
        with tempfile.TemporaryDirectory(dir=self._runner.folder) as folder:
            files = {side: str(Path(folder, f"{side}.npz")) for side in ("old", "new")}
            saving = [
                self._on(side, self._run_task(launch, keep=path, **extra))
                for side, path, extra in zip(self._sides, files.values(), ({}, of_the_new))
            ]
            self._runner.run(saving, remember=False)
            judging = launch_task("_check.tasks:judge_change", *launch[:2], **files)
            return self._runner.run([judging], remember=False)[0]

    def run(self, launches: Sequence[_Launch]) -> Iterator[Finding]:
        device = "the GPU" if self._on_gpu else "the CPU"
        self.summary["ran_on"] = device
        try:
            pairs = self._on_both([self._run_task(each) for each in launches], "running")
        except GraftError as error:
            if "cannot run Triton" not in str(error):
                raise
            pairs = [({"status": "error", "text": str(error)}, {})] * len(launches)
        working, right = [], []
        wrong: list[tuple[_Launch, Record]] = []
        for launch, (old, new) in zip(launches, pairs):
            kernel = launch[2]
            member = _member(kernel, device, launch=launch[1]["id"])
            if old["status"] != "ok" or (new["status"] != "ok" and not self._on_gpu):
                self.summary["not_run"].append(kernel["name"])
                if kernel["id"] not in self._failing_before:
                    side, result = ("new", new) if old["status"] == "ok" else ("old", old)
                    reason = _faults.of_result(result).message
                    self._doubt(member, f"the {side} Triton did not run it on {device}: {reason}")
                continue
            self._launches[member["id"]] = launch, old["outcomes"]
            self.summary["ran"] += 1
            if new["status"] != "ok":
                yield _faults.of_result(new, kernel["name"]), member
                continue
            working.append((launch, member))
            is_same = set(new["outcomes"]) <= set(old["outcomes"])
            change: Record = {"verdict": "right"} if is_same else self._change_in(launch)
            if change.get("verdict") == "right":
                right.append(launch)
            elif change.get("verdict") != "wrong":
                reason = change.get("reason") or _faults.of_result(change).message
                self._doubt(member, f"its result changed, perhaps only by rounding: {reason}")
            elif len(old["outcomes"]) > 1:
                self._doubt(member, "its result changed, but the old one was not repeatable")
            else:
                first = change["differences"][0]
                detail = f"{first['argument']}: {first['expected']} became {first['actual']}"
                wrong.append((launch, {**member, "detail": detail}))
        faults = self._blame([launch for launch, _ in wrong], right) if wrong else {}
        yield from ((faults[_key(launch[2])], member) for launch, member in wrong)
        if self._on_gpu:
            yield from self._time(working)

    def _guilty_pass(self, launch: _Launch, passes: Sequence[str]) -> str:
        names = variants.suspects(passes)
        tasks = [self._on(self._sides[1], self._run_task(launch, without=x)) for x in names]
        results = self._runner.run(tasks, "leaving out passes")
        return variants.blame(
            [
                {"skip": name}
                for name, result in zip(names, results)
                if result["status"] == "ok"
                if self._change_in(launch, without=name).get("verdict") == "right"
            ]
        )

    def _blame(self, wrong: Sequence[_Launch], right: Sequence[_Launch]) -> dict[str, Fault]:
        failing, controls = ({_key(each[2]): each for each in x} for x in (wrong, right))
        launches = dict(list(controls.items())[:_CONTROLS], **failing)
        tasks = [self._run_task(launch, without="") for launch in launches.values()]
        pairs = dict(zip(launches, self._on_both(tasks, "tracing wrong results")))
        old, new = ({x: pair[i].get("outlines", []) for x, pair in pairs.items()} for i in (0, 1))
        passes = {x: self._guilty_pass(failing[x], pairs[x][1].get("passes", [])) for x in failing}
        return translation.blame(failing, controls, old, new, passes)

    def _time(self, launches: Sequence[tuple[_Launch, Record]]) -> Iterator[Finding]:
        def timer(launch: _Launch) -> Callable[[int], Task]:
            return lambda attempt: launch_task(
                "_portable.results:time", *launch[:2], attempt=attempt
            )

        runs = self._repeat([timer(launch) for launch, _ in launches], at_once=1)
        for (_, member), (old, new) in zip(launches, runs):
            if failed := next((each for each in old + new if each["status"] != "ok"), None):
                self._doubt(member, f"it could not be timed: {_faults.of_result(failed).message}")
            yield from ((fault, {**member, "detail": detail}) for fault, detail in _grown(old, new))

    def try_cures(self, causes: Sequence[Cause]) -> None:
        size = self._options.cure_sample or _SAMPLE
        for name in filter(_installed.extensions().get, CURES):
            side = dataclasses.replace(self._sides[1], lent=(name,))
            for cause in causes:
                if cause.fault.kind == "growth" or cause.is_cured:
                    continue
                sample = [each["id"] for each in cause.members[:size]]
                tasks = [
                    _compile.task(self._cases[each])
                    if each in self._cases
                    else self._run_task(self._launches[each][0])
                    for each in sample
                ]
                try:
                    results = self._runner.run([self._on(side, task) for task in tasks])
                except GraftError:
                    break  # The bridge cannot handle this Triton.
                cause.cures[name] = sum(map(self._is_cured, sample, results)), len(sample)

    def _is_cured(self, member: str, result: Record) -> bool:
        if result["status"] != "ok":
            return False
        if member in self._cases:
            return not any(_compile.over_limits(result, self._cases[member][2]))
        return bool(result["outcomes"] == self._launches[member][1])

    def reproduce(self, cause: Cause, findings: Sequence[Finding]) -> str:
        """A command. For a compiler's failure, `--reproducers` makes it a plain script."""
        member, options = cause.members[0], self._options
        fault = next(x for x, each in findings if each is member)
        case = self._cases.get(member["id"])
        if case and options.reproducers and cause.fault.kind != "growth":
            path = Path(options.reproducers, f"{cause.fault.id}.py")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(reproducer.from_source(cause.fault.message, *case))
            return shlex.join([options.new[0], str(path)])
        words = [sys.executable, "-m", "triton_graft", "compare", *options.traces]
        words += ["--old", *options.old, "--new", *options.new, "--timeout", f"{options.timeout:g}"]
        targets = [member["target"]] if case else map(_targets.name, options.target or ())
        words += [f"--target={','.join(targets)}"] if case or options.target else []
        words += ["--compile-only"] * bool(case)
        words += ["--scheduler", options.scheduler] if options.scheduler else []
        # With no other kernel to go by, the cause may have another id.
        only = id_of(result_key(fault.kernel)) if fault.kernel else fault.id
        return shlex.join([*words, "--kernel", member["kernel_id"], "--only", only])


def compare(options: argparse.Namespace) -> tuple[list[Cause], Record]:
    traces = [Trace(each) for each in options.traces]
    cases = _compile.cases(traces, options)
    identity = [str(each.folder) for each in traces], options.old, options.new
    with Runner(options, "compare", *identity) as runner:
        comparison = Comparison(runner, options)
        findings = list(comparison.compile(cases))
        broken = {each["kernel_id"] for fault, each in findings if fault.kind != "growth"}
        idle = None
        if not options.compile_only and options.only not in {fault.id for fault, _ in findings}:
            launches = _cli.select(traces, "launches", options, may_be_none=True)
            launched = {kernel["id"] for _, _, kernel in launches}
            idle = [kernel["name"] for _, kernel, _ in cases if kernel["id"] not in launched]
            findings += comparison.run([each for each in launches if each[2]["id"] not in broken])
        causes = group(findings)
        if not options.only:
            comparison.try_cures(causes)
        for cause in causes:
            cause.reproducer = comparison.reproduce(cause, findings)
    names = {kernel["name"] for _, kernel, _ in cases}
    kind = "kernels" if options.compile_only else "launches"
    for note in _status.missing(_cli.omissions(traces), kind, names, options):
        reason = f"it was left out of the trace, as {note['reason']}"
        comparison.summary["unjudged"].append({"id": "", "name": note["kernel"], "reason": reason})
    return causes, {
        **comparison.summary,
        "failing_before": len(comparison.old_failures),
        "failed_before": summarize(comparison.old_failures, "kernels"),
        "skipped": [],
        "launched_nothing": idle,
    }
