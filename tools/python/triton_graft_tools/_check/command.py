"""The command line of `graft check`."""

import textwrap
from collections.abc import Iterator, Sequence

from .. import _cli, _faults
from .._portable.trace import Record, Trace, digest
from .._runner import Runner, Task
from . import culprit

Launches = Sequence[tuple[Trace, Record, Record]]


def _tasks(function: str, launches: Launches, **extra: object) -> list[Task]:
    return [
        Task(f"_check.tasks:{function}", {"trace": str(t.folder), "launch": each["id"], **extra})
        for t, each, _ in launches
    ]


def _reason(result: Record, device: str) -> str:
    if result["status"] == "ok":
        return str(result["reason"])
    if result["status"] == "hang":
        return f"it did not finish on the {device} within --timeout"
    return f"replaying it on the {device} failed: {_faults.of_result(result).message}"


def _entry(launch: Record, kernel: Record) -> Record:
    return {**_cli.identify(kernel), "launch": launch["id"], "grid": launch["grid"]}


def examine(runner: Runner, launches: Launches, use_gpu: bool) -> Record:
    findings: dict[str, Record] = {}
    unjudged = []
    counts = {"launches": len(launches), "right": 0, "undefined_lanes": 0}

    def note(kind: str, launch: Record, kernel: Record, result: Record) -> Record:
        """One finding stands for all the launches of a configuration."""
        name = digest([kernel["id"], kind])[:8]
        fresh = {"id": name, "kind": kind, **_entry(launch, kernel), "launches": []}
        finding = findings.setdefault(name, {**fresh, "differences": result["differences"]})
        finding["launches"] = [*dict.fromkeys([*finding["launches"], launch["id"]])]
        return finding

    to_search: dict[str, tuple[Trace, str, Record]] = {}
    results = runner.run(_tasks("judge_recording", launches), "checking")
    for (trace, launch, kernel), result in zip(launches, results):
        if result.get("verdict") == "right":
            counts["right"] += 1
            counts["undefined_lanes"] += result["undefined"]
        elif result.get("verdict") != "wrong":
            unjudged.append({**_entry(launch, kernel), "reason": _reason(result, "CPU")})
        elif result.get("front_end"):
            cure = {"culprit": "the front end", "workaround": "import triton_graft_errata"}
            note("wrong", launch, kernel, result).update(cure)
        else:
            name = note("wrong", launch, kernel, result)["id"]
            to_search.setdefault(name, (trace, launch["id"], kernel))

    gpu = runner.describe()["gpu"] if use_gpu else None
    if gpu:
        doubtful = {entry["launch"] for entry in unjudged}
        opaque = [each for each in launches if each[1]["id"] in doubtful]
        for (_, launch, kernel), change in zip(opaque, culprit.vary(runner, opaque, gpu)):
            if change:
                note("unstable", launch, kernel, change).update(change["explanation"])
        # What was recorded on another device says nothing of this one.
        foreign = [x for x in launches if x[2]["target"] != gpu and x[1]["id"] not in doubtful]
        results = runner.run(_tasks("try_variant", foreign, target=gpu, variant={}), "replaying")
        for (trace, launch, kernel), result in zip(foreign, results):
            if result.get("verdict") == "wrong":
                name = note("wrong", launch, kernel, result)["id"]
                to_search.setdefault(name, (trace, launch["id"], kernel))
        results = runner.run(_tasks("repeat_on_gpu", launches, target=gpu), "repeating")
        for (_, launch, kernel), result in zip(launches, results):
            if result.get("verdict") == "wrong":
                note("nondeterministic", launch, kernel, result)
            elif result.get("verdict") != "right":
                unjudged.append({**_entry(launch, kernel), "reason": _reason(result, "GPU")})
        for name, found in zip(to_search, culprit.search(runner, list(to_search.values()), gpu)):
            findings[name].update(found)
    return {**counts, "gpu": gpu, "findings": list(findings.values()), "unjudged": unjudged}


def _describe(finding: Record, has_gpu: bool) -> Iterator[str]:
    launches = _cli.count(len(finding["launches"]), "launch")
    yield f"[{finding['id']}] {_cli.headline(finding)}: {finding['kind']} in {launches}"
    rival = {"wrong": "the CPU", "unstable": "another build"}.get(finding["kind"], "another run")
    for each in finding["differences"]:
        yield (
            f"  {each['argument']}: {_cli.count(each['count'], 'element')}, first at offset "
            f"{each['offset']}: {each['actual']} where {rival} gives {each['expected']}"
            + (f" (tolerance {float(each['tolerance']):.3g})" if each["tolerance"] else "")
        )
    if finding.get("culprit"):
        yield f"  culprit: {finding['culprit']}"
    elif finding.get("reproduced") is False:
        yield "  it does not happen again on this GPU"
    elif has_gpu and finding["kind"] == "wrong":
        yield "  culprit: none of the passes that can be left out"
    if finding.get("workaround"):
        yield "  workaround: " + textwrap.indent(finding["workaround"], "    ").lstrip()
    if others := finding.get("cures", [])[1:]:
        yield f"  also right if you: {_cli.some(others)}"


def _lines(report: Record) -> Iterator[str]:
    for finding in report["findings"]:
        yield from _describe(finding, bool(report["gpu"]))
    by_reason: dict[tuple[str, str], list[Record]] = {}
    for entry in report["unjudged"]:
        by_reason.setdefault((entry["kernel"], entry["reason"]), []).append(entry)
    for (kernel, reason), entries in by_reason.items():
        place = f"{entries[0]['file']}:{entries[0]['line']}"
        yield f"cannot judge {kernel} ({place}, {_cli.count(len(entries), 'launch')}): {reason}"
    yield from _cli.describe_omissions(report["omitted"])
    if report["undefined_lanes"]:
        yield f"not compared: {report['undefined_lanes']} elements that a mask leaves undefined"
    yield (
        f"{_cli.count(report['launches'], 'launch')}: {report['right']} right, "
        f"{len({each['launch'] for each in report['unjudged']})} not judged, "
        f"{_cli.count(len(report['findings']), 'finding')}"
    )
    if report["findings"] and not report["gpu"]:
        yield "run this again with a GPU to find the culprits"


@_cli.command
def main(argv: list[str]) -> int:
    """Replay a trace on the CPU, and report where the recorded results are wrong."""
    parser = _cli.parser("check", main)
    parser.add_argument("traces", nargs="+", metavar="TRACE")
    parser.add_argument("--no-gpu", action="store_true", help="leave this machine's GPU alone")
    _cli.add_runner_options(parser)
    options = parser.parse_args(argv)
    traces = [Trace(each) for each in options.traces]
    launches = _cli.select(traces, "launches", options)
    with Runner(options, "check", [str(each.folder) for each in traces]) as runner:
        report = {
            **examine(runner, launches, not options.no_gpu),
            "omitted": _cli.omissions(traces),
        }
    if options.json:
        return _cli.print_json("check", report, failed=bool(report["findings"]))
    _cli.print_lines(_lines(report))
    return int(bool(report["findings"]))
