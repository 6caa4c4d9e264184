"""Takes each launch to one of three ends: right, a finding, or not judged for a reason."""

from collections.abc import Iterator, Sequence

from .. import _cli, _faults
from .._portable.trace import Record, digest
from .._runner import Runner, launch_task
from . import culprit
from .culprit import Launch


def _reason(result: Record, device: str) -> str:
    if result["status"] == "ok":
        return str(result["reason"])
    if result["status"] == "hang":
        return f"replaying it for the {device} did not finish within --timeout"
    return f"replaying it for the {device} failed: {_faults.of_result(result).message}"


def _entry(launch: Launch) -> Record:
    return {**_cli.identify(launch[2]), "launch": launch[1]["id"], "grid": launch[1]["grid"]}


def _id(launch: Launch) -> str:
    return str(launch[1]["id"])


class _Examination:
    def __init__(self, runner: Runner, launches: Sequence[Launch]) -> None:
        self._runner, self._launches = runner, launches
        self._findings: dict[str, Record] = {}
        #: These three are by launch.
        self._on_cpu: dict[str, Record] = {}
        self._unjudged: dict[str, Record] = {}
        self._trials: dict[str, Record] = {}
        #: By finding.
        self._to_search: dict[str, Launch] = {}

    def _note(self, launch: Launch, kind: str, **details: object) -> str:
        """One finding stands for all the launches of a configuration."""
        name = digest([launch[2]["id"], kind])[:8]
        fresh = {"id": name, "kind": kind, **_entry(launch), "differences": [], "launches": []}
        finding = self._findings.setdefault(name, {**fresh, **details})
        finding["launches"] = [*dict.fromkeys([*finding["launches"], _id(launch)])]
        return name

    def _note_wrong(self, launch: Launch, result: Record) -> None:
        name = self._note(launch, "wrong", differences=result["differences"])
        self._to_search.setdefault(name, launch)

    def _doubt(self, launch: Launch, result: Record, device: str) -> None:
        entry = {**_entry(launch), "reason": _reason(result, device)}
        self._unjudged.setdefault(_id(launch), entry)

    def _run(
        self, function: str, launches: Sequence[Launch], label: str, **extra: object
    ) -> Iterator[tuple[Launch, Record]]:
        tasks = [launch_task(f"_check.tasks:{function}", *each[:2], **extra) for each in launches]
        return zip(launches, self._runner.run(tasks, label))

    def judge_recordings(self) -> None:
        for launch, result in self._run("judge_recording", self._launches, "checking"):
            self._on_cpu[_id(launch)] = result
            if result.get("verdict") == "invalid":
                self._note(launch, **result["finding"])
            elif result.get("front_end"):
                cure = {"culprit": "the front end", **result["front_end"]}
                self._note(launch, "wrong", differences=result["differences"], **cure)
            elif result.get("verdict") == "wrong":
                self._note_wrong(launch, result)
            elif result.get("verdict") != "right":
                self._doubt(launch, result, "CPU")

    def _note_failure(self, launch: Launch, result: Record) -> bool:
        """Whether the launch faulted the GPU, hung it or ended its process."""
        if failure := _faults.of_device(result):
            self._trials[_id(launch)] = result
            self._unjudged.pop(_id(launch), None)
            self._to_search.setdefault(self._note(launch, **failure), launch)
        return bool(failure)

    def _fit_for_gpu(self) -> Iterator[Launch]:
        for launch in self._launches:
            has_failed = _faults.of_device(self._trials.get(_id(launch), {}))
            if self._on_cpu[_id(launch)].get("verdict") != "invalid" and not has_failed:
                yield launch

    def replay(self, gpu: Record) -> None:
        """Judges this GPU's result wherever the trace does not hold it, or holds a wrong one."""
        wrong = set(map(_id, self._to_search.values()))

        def is_needed(launch: Launch) -> bool:
            if self._on_cpu[_id(launch)].get("unfinished") or _id(launch) in wrong:
                return True
            return _id(launch) not in self._unjudged and launch[2]["target"] != gpu

        chosen = list(filter(is_needed, self._fit_for_gpu()))
        trials = self._runner.run([culprit.trial(each, gpu, {}) for each in chosen], "replaying")
        for launch, result in zip(chosen, trials):
            self._trials[_id(launch)] = result
            if self._note_failure(launch, result):
                continue
            # What was recorded on another device is not answered for by this one.
            if launch[2]["target"] == gpu:
                self._unjudged.pop(_id(launch), None)
            if result.get("verdict") == "wrong":
                self._note_wrong(launch, result)
            elif result.get("verdict") != "right":
                self._doubt(launch, result, "GPU")

    def repeat(self, gpu: Record) -> None:
        chosen = list(self._fit_for_gpu())
        for launch, result in self._run("repeat_on_gpu", chosen, "repeating", target=gpu):
            if result.get("verdict") == "wrong":
                self._note(launch, "nondeterministic", differences=result["differences"])
            elif result.get("verdict") != "right" and not self._note_failure(launch, result):
                self._doubt(launch, result, "GPU")

    def vary(self, gpu: Record) -> None:
        verdicts = {name: each.get("verdict") for name, each in self._on_cpu.items()}
        chosen = [
            each
            for each in self._fit_for_gpu()
            if verdicts[_id(each)] not in ("right", "wrong") and _id(each) not in self._trials
        ]
        for launch, change in zip(chosen, culprit.vary(self._runner, chosen, gpu)):
            if change:
                details = {"differences": change["differences"], **change["explanation"]}
                self._note(launch, "unstable", **details)

    def search(self, gpu: Record) -> None:
        failures = [(each, self._trials[_id(each)]) for each in self._to_search.values()]
        for name, found in zip(self._to_search, culprit.search(self._runner, failures, gpu)):
            self._findings[name].update(found)

    def report(self) -> Record:
        findings = list(self._findings.values())
        troubled = {*self._unjudged, *(x for finding in findings for x in finding["launches"])}
        right = [result for name, result in self._on_cpu.items() if name not in troubled]
        return {
            "launches": len(self._launches),
            "right": len(right),
            "right_as_python": sum(each.get("python") == "" for each in right),
            "undefined_lanes": sum(each.get("undefined", 0) for each in right),
            "findings": findings,
            "unjudged": list(self._unjudged.values()),
        }


def examine(
    runner: Runner, launches: Sequence[Launch], use_gpu: bool, search: bool = True
) -> Record:
    examination = _Examination(runner, launches)
    examination.judge_recordings()
    if gpu := runner.describe()["gpu"] if use_gpu else None:
        examination.replay(gpu)
        examination.repeat(gpu)
        examination.vary(gpu)
        if search:
            examination.search(gpu)
    return {**examination.report(), "gpu": gpu}
