"""Finds what to blame for a wrong result or a fault, by compiling the kernel in other ways."""

from collections.abc import Sequence

from .. import _faults
from .._portable.trace import Record, Trace
from .._runner import Runner, Task, launch_task
from .variants import HARMLESS, explain, variants

_VARIANT_SECONDS = 60

Launch = tuple[Trace, Record, Record]


def trial(launch: Launch, target: Record, variant: Record, unless: str = "") -> Task:
    arguments = {"target": target, "variant": variant, "unless": unless}
    return launch_task("_check.tasks:try_variant", *launch[:2], **arguments)


def goes_wrong(result: Record) -> bool:
    return result.get("verdict") == "wrong" or bool(_faults.of_device(result))


def is_cure(result: Record, of_a_wrong_result: bool) -> bool:
    """What ends a fault counts even if the CPU cannot judge the result, so long as it ran."""
    has_run = result.get("verdict") == "unjudged" and "binary" in result
    return result.get("verdict") == "right" or (has_run and not of_a_wrong_result)


def search(
    runner: Runner, failures: Sequence[tuple[Launch, Record]], target: Record
) -> list[Record]:
    """For each launch, with the result of its unchanged `trial`, what `explain` makes of it."""
    attempts = [
        (index, variant, trial(launch, target, variant, stock["binary"]))
        for index, (launch, stock) in enumerate(failures)
        if goes_wrong(stock)
        for variant in variants(launch[2], target, stock["passes"])
    ]
    tasks = [task for _, _, task in attempts]
    results = runner.run(tasks, "searching", timeout=min(runner.timeout, _VARIANT_SECONDS))
    cures: list[list[Record]] = [[] for _ in failures]
    for (index, variant, _), result in zip(attempts, results):
        if is_cure(result, failures[index][1].get("verdict") == "wrong"):
            cures[index].append(variant)
    return [
        {"reproduced": goes_wrong(stock), **explain(launch[2], each)}
        for (launch, stock), each in zip(failures, cures)
    ]


def vary(runner: Runner, launches: Sequence[Launch], target: Record) -> list[Record | None]:
    """For launches that the CPU cannot judge: how a harmless change alters each, if one does."""
    tasks = [
        launch_task("_check.tasks:compare_with_variant", trace, launch, target=target, variant=each)
        for trace, launch, _ in launches
        for each in HARMLESS
    ]
    results = iter(runner.run(tasks, "varying"))
    found: list[Record | None] = []
    for _, _, kernel in launches:
        changes = [(v, r) for v, r in zip(HARMLESS, results) if r.get("verdict") == "wrong"]
        if not changes:
            found.append(None)
            continue
        # Where ptxas and a pass disagree, ptxas has only changed what the pass left undefined.
        last = changes[-1][1]
        cures = [variant for variant, result in changes if result["outcome"] == last["outcome"]]
        found.append({**last, "explanation": explain(kernel, cures)})
    return found
