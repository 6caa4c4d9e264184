"""Finds what to blame for a wrong result or a fault, by compiling the kernel in other ways."""

from collections.abc import Iterable, Iterator, Sequence

from .. import _faults, _installed
from .._portable.trace import Record, Trace
from .._runner import Runner, Task, launch_task

#: Without one of these the others see different IR, so a fault may vanish wherever it lies.
_GROUNDWORK = (
    "common.",
    "ttir.convert_to_ttgpuir",
    "ttir.loop_aware_cse",
    "ttir.rewrite_tensor",
    "ttir.triton_licm",
    "ttgpuir.accelerate_matmul",
    "ttgpuir.assign_latencies",
    "ttgpuir.coalesce",
    "ttgpuir.optimize_dot_operands",
    "ttgpuir.remove_layout_conversions",
    "ttgpuir.schedule_loops",
)
_PIPELINER = "ttgpuir.pipeline"
#: For launches that the CPU cannot judge. None of these should change a result.
_HARMLESS: list[Record] = [
    {"ptxas_off": True},
    {"skip": _PIPELINER},
    {"skip": "ttir.combine"},
    {"skip": "ttir.reorder_broadcast"},
    {"skip": "ttgpuir.fuse_nested_loops"},
    {"skip": "ttgpuir.optimize_thread_locality"},
]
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


def _variants(kernel: Record, target: Record, passes: Sequence[str]) -> Iterator[Record]:
    for name in dict.fromkeys(anchor.partition("#")[0] for anchor in passes):
        if name != "ttir.convert_to_ttgpuir":
            yield {"skip": name}
    options = {"num_stages": 3, "num_warps": 4, "num_ctas": 1, **kernel["options"]}
    for name, values in (("num_ctas", [1]), ("num_stages", [1, 2]), ("num_warps", [1, 2, 4, 8])):
        yield from ({"options": {name: value}} for value in values if value != options[name])
    if target["backend"] == "cuda":
        yield {"ptxas_off": True}
    if "errata" in _installed.extensions() and "errata" not in kernel["extensions"]:
        yield {"extensions": ["errata"]}


def _describe(variant: Record) -> str:
    if "skip" in variant:
        return f"skip the pass {variant['skip']}"
    if "options" in variant:
        return "launch with " + ", ".join(f"{k}={v}" for k, v in variant["options"].items())
    return "set DISABLE_PTXAS_OPT=1" if "ptxas_off" in variant else "import triton_graft_errata"


def _skipping_code(name: str, kernel: str) -> str:
    return (
        "import triton_graft\n"
        '@triton_graft.register("workaround", __name__).hook("source")\n'
        "def skip(compilation):\n"
        f"    if compilation.name == {kernel!r}:\n"
        f"        compilation.skip({name!r})"
    )


def suspects(passes: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(passes) if not name.startswith(_GROUNDWORK)]


def blame(cures: Sequence[Record]) -> str:
    """The culprit or "", from the variants that gave the right result, in the passes' order."""
    skipped = suspects(each["skip"] for each in cures if "skip" in each)
    if _PIPELINER in skipped:
        return _PIPELINER  # Its faults are races, which any change of timing can hide.
    if any("ptxas_off" in each for each in cures):
        return "ptxas"
    # An earlier pass may only prepare what a later one gets wrong.
    return skipped[-1] if skipped else ""


def explain(kernel: Record, cures: Sequence[Record]) -> Record:
    """The culprit and the best workaround, from the variants that gave the right result."""
    culprit = blame(cures)

    def rank(variant: Record) -> int:
        if "extensions" in variant:
            return 0
        if {"num_stages", "num_ctas"} & set(variant.get("options", ())):
            return 1
        return 2 if variant.get("skip", "ptxas" * ("ptxas_off" in variant)) == culprit != "" else 3

    ordered = sorted(cures, key=rank)
    workaround = _describe(ordered[0]) if ordered else ""
    if ordered and "skip" in ordered[0]:
        workaround += ":\n" + _skipping_code(ordered[0]["skip"], kernel["name"])
    return {"culprit": culprit, "workaround": workaround, "cures": list(map(_describe, ordered))}


def search(
    runner: Runner, failures: Sequence[tuple[Launch, Record]], target: Record
) -> list[Record]:
    """For each launch, with the result of its unchanged `trial`, what `explain` makes of it."""
    attempts = [
        (index, variant, trial(launch, target, variant, stock["binary"]))
        for index, (launch, stock) in enumerate(failures)
        if goes_wrong(stock)
        for variant in _variants(launch[2], target, stock["passes"])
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
        for each in _HARMLESS
    ]
    results = iter(runner.run(tasks, "varying"))
    found: list[Record | None] = []
    for _, _, kernel in launches:
        changes = [(v, r) for v, r in zip(_HARMLESS, results) if r.get("verdict") == "wrong"]
        if not changes:
            found.append(None)
            continue
        # Where ptxas and a pass disagree, ptxas has only changed what the pass left undefined.
        last = changes[-1][1]
        cures = [variant for variant, result in changes if result["outcome"] == last["outcome"]]
        found.append({**last, "explanation": explain(kernel, cures)})
    return found
