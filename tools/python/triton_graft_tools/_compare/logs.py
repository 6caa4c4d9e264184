"""Reads what the processes of a suite have logged."""

import dataclasses
import json
from pathlib import Path

from .._portable.exceptions import ends_of
from .._portable.trace import Record
from .._runs import read_lines
from .junit import Results

#: The id of a command that is one test, or of a failure that kept the whole suite from running.
EVERYTHING = ""
MAX_OUTPUT = 32_000


@dataclasses.dataclass
class Seen:
    """What a test did with Triton."""

    #: Kernels, as FILE::NAME, in the order of their first launch.
    launched: list[str] = dataclasses.field(default_factory=list)
    #: As opposed to its fixtures.
    has_launched_itself: bool = False
    has_compiled: bool = False
    #: The chain of each error of the front end, caught or not, and of each that ended a subprocess.
    raised: list[list[Record]] = dataclasses.field(default_factory=list)
    #: What compat's warnings name.
    restored: set[str] = dataclasses.field(default_factory=set)
    #: In a close look: for each launch, its kernel and the summaries of its tensors.
    samples: list[tuple[str, list[Record]]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Run:
    results: Results
    #: By test. None if the tests were not observed, as those in JUnit XML were not.
    seen: dict[str, Seen] | None = None
    #: What each pytest was `given`, and which of that are `options`.
    arguments: list[Record] = dataclasses.field(default_factory=list)
    #: The modules of Triton's that something looked for in vain.
    lacking: set[str] = dataclasses.field(default_factory=set)
    #: In a close look: each kernel's outlines, and the passes that ran.
    outlines: dict[str, list[Record]] = dataclasses.field(default_factory=dict)
    passes: list[str] = dataclasses.field(default_factory=list)

    def of(self, test: str) -> Seen:
        return (self.seen or {}).get(test) or Seen()

    def outcome(self, test: str) -> str:
        return str(self.results.get(test, {}).get("outcome", "missing"))


def _death(path: Path) -> Record:
    log = ends_of(path.with_suffix(".stderr"), MAX_OUTPUT)
    ending = log.partition("Fatal Python error: ")[2].partition("\n")[0] or "no message"
    kernel = ends_of(path.with_suffix(".launch"), MAX_OUTPUT).partition("\n")[0]
    status = "hang" if "Timeout (" in log else "crash"
    return {"status": status, "text": ending, "log": log, "last_launch": kernel}


def read_results(folder: Path, name: str) -> Results:
    """Once the processes have ended, a test that only started is one that ended its process."""
    results: Results = {}
    for path in sorted(folder.glob(f"{name}-*.jsonl")):
        for test, event in {each["test"]: each for each in read_lines(path)}.items():
            if event["outcome"] == "started":
                outcome = "uncollected" if test.endswith("::") else "failed"
                event = {"outcome": outcome, "failures": [_death(path)], "ends_process": True}
            elif "last_launch" in event:
                event["failures"][0]["last_launch"] = event["last_launch"]
            test = test.removesuffix("::")
            if event["outcome"] != "collected" and "failures" not in results.get(test, {}):
                results[test] = event
    return results


def read_run(folder: Path, results: Results) -> Run:
    run = Run(results)
    run.seen = {}
    run.arguments = [x for path in folder.glob("*.arguments") for x in read_lines(path)]
    for event in (x for path in sorted(folder.glob("*.seen")) for x in read_lines(path)):
        seen = run.seen.setdefault(event["test"], Seen())
        seen.has_compiled |= "compiled" in event
        if "launched" in event:
            seen.launched += [event["launched"]] * (event["launched"] not in seen.launched)
            seen.has_launched_itself |= not event["is_fixture"]
        elif "raised" in event:
            seen.raised.append(event["raised"])
        elif "sampled" in event:
            seen.samples.append((event["sampled"], event["outputs"]))
        elif "outlined" in event:
            run.outlines.setdefault(event["outlined"], []).append(event["outline"])
        elif "restored" in event:
            seen.restored.add(event["restored"])
        elif "lacks" in event:
            run.lacking.add(event["lacks"])
        elif "pass" in event:
            run.passes.append(event["pass"])
    return run


def forget_the_unfinished(folder: Path) -> None:
    """The tests that an interrupt cut short did not crash."""
    for path in folder.glob("*.jsonl"):
        events = [each for each in read_lines(path) if each["outcome"] != "started"]
        path.write_text("".join(json.dumps(each) + "\n" for each in events))
