"""The command line of `graft check`."""

import textwrap
from collections.abc import Iterator

from .. import _cli, _status
from .._portable.trace import Record, Trace
from .._runner import Runner
from .examination import examine
from .wording import describe_difference

_RIVALS = {"wrong": "the CPU", "unstable": "another build", "race": "another order"}


def _describe(finding: Record) -> Iterator[str]:
    launches = _cli.count(len(finding["launches"]), "launch")
    kind = finding["kind"].replace("_", " ")
    yield f"[{finding['id']}] {_cli.headline(finding)}: {kind} in {launches}"
    if "message" in finding:
        yield f"  {finding['message']}"
    rival = finding.get("witness") or _RIVALS.get(finding["kind"], "another run")
    yield from (f"  {describe_difference(each, rival)}" for each in finding["differences"])
    if finding.get("culprit"):
        yield f"  culprit: {finding['culprit']}"
    elif finding.get("reproduced") is False:
        yield "  it does not happen again on this GPU"
    elif finding.get("reproduced"):
        yield "  culprit: none of the passes that can be left out"
    if finding.get("workaround"):
        yield "  workaround: " + textwrap.indent(finding["workaround"], "    ").lstrip()
    if others := finding.get("cures", [])[1:]:
        yield f"  also right if you: {_cli.some(others)}"


def describe_unjudged(unjudged: list[Record]) -> Iterator[str]:
    by_reason: dict[tuple[str, str], list[Record]] = {}
    for entry in unjudged:
        by_reason.setdefault((entry["kernel"], entry["reason"]), []).append(entry)
    for (kernel, reason), entries in by_reason.items():
        place = f"{entries[0]['file']}:{entries[0]['line']}"
        yield f"cannot judge {kernel} ({place}, {_cli.count(len(entries), 'launch')}): {reason}"


def _lines(report: Record) -> Iterator[str]:
    for finding in report["findings"]:
        yield from _describe(finding)
    yield from describe_unjudged(report["unjudged"])
    yield from _cli.describe_omissions(report["omitted"])
    if report["undefined_lanes"]:
        yield f"not compared: {report['undefined_lanes']} elements that a mask leaves undefined"
    if report["right"] > report["right_as_python"]:
        others = _cli.count(report["right"] - report["right_as_python"], "right launch")
        yield f"not run as Python: {others}, which a fault in the front end could escape"
    yield (
        f"{_cli.count(report['launches'], 'launch')}: {report['right']} right, "
        f"{len(report['unjudged'])} not judged, "
        f"{_cli.count(len(report['findings']), 'finding')}"
    )
    unexplained = [x for x in report["findings"] if x["kind"] == "wrong" and "culprit" not in x]
    if unexplained and not report["gpu"]:
        yield "run this again with a GPU to find the culprits"


@_cli.command
def main(argv: list[str]) -> int:
    """Replay a trace on the CPU, and report wrong results, stray accesses, races and faults."""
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
    names = {kernel["name"] for _, _, kernel in launches}
    gaps = report["unjudged"] + _status.missing(report["omitted"], "launches", names, options)
    status = _status.decide(options, len(report["findings"]), report["right"], len(gaps))
    return _status.finish("check", options, report, _lines(report), status)
