"""Follows one kernel from its first attempt to a cause, and then to a smaller kernel."""

import dataclasses
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _faults, _installed, _targets
from .._check import variants
from .._portable.trace import Record, digest
from .._runner import Environment, Search, Task
from . import edits
from .case import Case

CPU = {"backend": "cpu", "arch": "", "warp_size": 32}
#: The passes that a kernel can do without, in the order in which they run.
_OPTIONAL = (
    "ttir.combine",
    "ttir.reorder_broadcast",
    "ttir.loop_unroll",
    "ttgpuir.optimize_thread_locality",
    "ttgpuir.accelerate_matmul",
    "ttgpuir.fuse_nested_loops",
    "ttgpuir.combine_tensor_select_and_if",
    "ttgpuir.pipeline",
    "ttgpuir.reorder_instructions",
)
#: The erratum that stands for every crash that errata gets round without knowing it.
_RETRY = "unlisted-crash"
_WITH_ERRATA = {"extensions": ["errata"]}
_WITHOUT_ERRATA = {"without": "errata"}


class Failure(NamedTuple):
    """`kind` is wrong, fault, crash, error or hang. `key` is what two like failures share."""

    kind: str
    message: str
    at_fault: str
    key: str
    is_of_launch: bool


def failure_of(result: Record) -> Failure | None:
    if result["status"] == "ok":
        is_wrong = result.get("verdict") == "wrong"
        return Failure("wrong", result["message"], "", "wrong", True) if is_wrong else None
    if found := _faults.of_device({**result, "on_device": result.get("is_launching")}):
        return Failure(found["kind"], found["message"], "", found["kind"], True)
    fault = _faults.of_result(result, "kernel")
    return Failure(
        fault.kind, fault.message, fault.at_fault, fault.key, bool(result.get("is_launching"))
    )


def is_sound(result: Record) -> bool:
    return result.get("verdict") in ("right", "compiled")


@dataclasses.dataclass(frozen=True)
class Bench:
    """Where and how kernels are tried."""

    target: Record
    runs: bool
    environment: Environment
    #: Tells `--resume` when the generator has changed.
    version: str

    @property
    def has_errata(self) -> bool:
        return "errata" in self.environment.extensions

    @property
    def name(self) -> str:
        return _targets.name(self.target) if _targets.is_gpu(self.target) else "cpu"

    def task(self, function: str, variant: Record, **arguments: Any) -> Task:
        how = {"target": self.target, "runs": self.runs, "variant": variant}
        return Task(f"_fuzz.tasks:{function}", {**how, **arguments}, self.environment, self.version)


@dataclasses.dataclass(frozen=True)
class Finding:
    bench: Bench
    seed: int
    case: Record
    failure: Failure
    #: How it is compiled when it fails, and a way in which it does not.
    variant: Record
    cure: Record | None = None
    #: The errata that cure it, or None if `errata` does not. A retry that works names none.
    errata: list[str] | None = None
    cures: tuple[str, ...] = ()
    is_reduced: bool = False

    def with_(self, **changes: Any) -> "Finding":
        return dataclasses.replace(self, **changes)

    @property
    def extensions(self) -> list[str]:
        names = [*self.bench.environment.extensions, *self.variant.get("extensions", [])]
        return [name for name in names if name != self.variant.get("without")]

    @property
    def cause(self) -> str:
        """Findings that have one id have one cause, as far as can be told."""
        failure = self.failure
        clue = failure.at_fault or self.cures if failure.is_of_launch else ""
        return digest([failure.key, clue, self.errata])[:8]

    def attempt(self, variant: Record, **changes: Any) -> Task:
        return self.bench.task("try_case", variant, **{"case": self.case, **changes})


def _variants(finding: Finding) -> Iterator[tuple[str, Record]]:
    options = finding.case["options"]
    yield from ((f"skipping {name}", {"skip": name}) for name in _OPTIONAL)
    if options.get("num_ctas", 1) > 1:
        yield "num_ctas=1", {"options": {"num_ctas": 1}}
    if finding.bench.target["backend"] == "cuda":
        yield "DISABLE_PTXAS_OPT=1", {"ptxas_off": True}


def _explain(finding: Finding) -> Search[Finding]:
    """What is at fault when a launch goes wrong, by what cures it."""

    def blaming(at_fault: str, **changes: Any) -> Finding:
        return finding.with_(failure=finding.failure._replace(at_fault=at_fault), **changes)

    # The CPU back end runs none of Triton's passes.
    if finding.bench.target == CPU:
        return blaming("the front end or the CPU back end")
    on_cpu = yield finding.attempt(finding.variant, target=CPU)
    if on_cpu.get("verdict") == "wrong":
        return blaming("the front end")
    if is_sound((yield finding.attempt({**finding.variant, "again": True}))):
        return blaming("a race")
    cures = {}
    # Each attempt that hangs takes the whole timeout.
    for name, variant in _variants(finding) if finding.failure.kind != "hang" else ():
        if is_sound((yield finding.attempt({**finding.variant, **variant}))):
            cures[name] = variant
    at_fault = (
        "the handling of clusters"
        if "num_ctas=1" in cures
        else variants.blame(list(cures.values()))
    )
    return blaming(at_fault, cures=tuple(cures))


def _name_errata(finding: Finding, hits: list[str]) -> Search[Finding]:
    """Of the errata that the kernel hits, the one that is enough to cure it, or else all."""
    for each in hits if len(hits) > 1 else ():
        cure = {**_WITH_ERRATA, "errata": [each]}
        if is_sound((yield finding.attempt(cure))):
            hits = [each]
            break
    else:
        cure = _WITH_ERRATA
    named = [each for each in hits if each != _RETRY]
    # A reduction would wait too long for each search for a way round.
    return finding.with_(errata=named, cure=cure if named else None)


def examine(bench: Bench, seed: int) -> Search[tuple[Bench, int, Record, Finding | None]]:
    result = yield bench.task("try_seed", {}, seed=seed)
    if not (failure := failure_of(result)):
        return bench, seed, result, None
    # Neither the machine's lack of memory nor a failure to write a kernel is Triton's fault.
    if "case" not in result or re.search("^SIGKILL$|out of memory", result.get("text", "")):
        return bench, seed, {"verdict": "unjudged", "message": failure.message}, None
    finding = Finding(bench, seed, result["case"], failure, {})
    if "errata" in _installed.extensions() and not bench.has_errata:
        cured = yield finding.attempt(_WITH_ERRATA)
        if not (left := failure_of(cured)):
            if not failure.is_of_launch or (cured["errata"] and is_sound(cured)):
                return bench, seed, {}, (yield from _name_errata(finding, cured["errata"]))
        elif failure.is_of_launch or left.kind != "hang":
            finding = finding.with_(failure=left, variant=_WITH_ERRATA)
    if finding.failure.is_of_launch:
        finding = yield from _explain(finding)
    return bench, seed, {}, finding


def _fails_alike(finding: Finding, result: Record, case: Record) -> Search[Finding | None]:
    failure = failure_of(result)
    if not failure or failure.key != finding.failure.key:
        return None
    if finding.cure and not is_sound((yield finding.attempt(finding.cure, case=case))):
        return None
    return finding.with_(case=case, failure=finding.failure._replace(message=failure.message))


def _shrink(finding: Finding, seconds: float) -> Search[Finding]:
    deadline = time.monotonic() + seconds
    start, has_shrunk = 0, False
    while time.monotonic() < deadline:
        result = yield finding.bench.task(
            "try_edit", finding.variant, case=finding.case, start=start
        )
        if "edit" not in result:
            if not has_shrunk:
                return finding.with_(is_reduced=result["status"] == "ok")
            start, has_shrunk = 0, False
        elif smaller := (yield from _fails_alike(finding, result, result["case"])):
            # Other edits have moved up to this one's number.
            finding, start, has_shrunk = smaller, result["edit"], True
        else:
            start = result["edit"] + 1
    return finding


def _without_errata(finding: Finding) -> Search[Finding]:
    if "errata" in finding.extensions:
        stock = failure_of((yield finding.attempt(_WITHOUT_ERRATA)))
        if stock and stock.key == finding.failure.key:
            return finding.with_(variant=_WITHOUT_ERRATA)
    return finding


def reduce(finding: Finding, seconds: float) -> Search[Finding]:
    """With no `seconds`, it only drops what a script does not need."""
    if finding.failure.kind == "hang" and not seconds:
        return finding
    # With errata on, each attempt that crashes would wait for its search for a way round.
    if not finding.failure.is_of_launch:
        finding = yield from _without_errata(finding)
    finding = yield from _shrink(finding, seconds)
    case = vars(edits.without_unused_arguments(Case(**finding.case)))
    result = yield finding.attempt(finding.variant, case=case)
    finding = (yield from _fails_alike(finding, result, case)) or finding
    return (yield from _without_errata(finding))
