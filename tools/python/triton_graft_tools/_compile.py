"""`graft compile`."""

import argparse
from collections.abc import Iterator, Sequence

from triton_graft import GraftError

from . import _cli, _faults, _installed, _status, _targets
from ._portable.trace import Record, Trace, digest
from ._runner import Environment, Runner, Task

Case = tuple[Trace, Record, Record]

_PROBE_SECONDS = 120


class LackingTarget(GraftError):
    pass


def cases(traces: Sequence[Trace], options: argparse.Namespace) -> list[Case]:
    """Each kernel with each target that it is to be compiled for."""
    found = []
    for trace, kernel, _ in _cli.select(traces, "kernels", options):
        if not options.target and not _targets.is_gpu(kernel["target"]):
            raise GraftError(
                f"{kernel['name']} was not recorded on a GPU; name one, as in --target cuda:90"
            )
        found += [(trace, kernel, target) for target in options.target or [kernel["target"]]]
    return found


def task(case: Case, environment: Environment = Environment(), **extra: object) -> Task:
    trace, kernel, target = case
    arguments = {"trace": str(trace.folder), "kernel": kernel["id"], "target": target, **extra}
    return Task("_portable.kernels:compile_kernel", arguments, environment)


def require_targets(
    runner: Runner, wanted: Sequence[Record], environment: Environment = Environment()
) -> None:
    """If a Triton cannot compile anything for a target, that says nothing of a kernel."""
    targets = list({_targets.name(target): target for target in wanted}.values())
    tasks = [Task("_portable.kernels:try_target", {"target": x}, environment) for x in targets]
    results = runner.run(tasks, timeout=max(runner.timeout, _PROBE_SECONDS), remember=False)
    for target, result in zip(targets, results):
        if result["status"] != "ok":
            triton = f"Triton {runner.describe(environment)['triton']}"
            raise LackingTarget(
                f"{triton}{f' in {environment.python}' * bool(environment.python)} cannot compile "
                f"for {_targets.name(target)}; choose another --target or another release. Even "
                f"the simplest kernel fails: {_faults.of_result(result).message}"
            )


def over_limits(result: Record, target: Record) -> Iterator[tuple[str, str]]:
    limit = _targets.shared_limit(target)
    if limit and result["shared"] > limit:
        yield "shared_memory", f"needs {result['shared']} bytes of shared memory, of {limit}"
    if result["tensor_memory"] > (columns := _targets.tensor_memory_columns(target)):
        yield (
            "tensor_memory",
            f"needs {result['tensor_memory']} tensor memory columns, of {columns}",
        )


def _problems(case: Case, result: Record, max_spills: int) -> Iterator[Record]:
    _, kernel, target = case
    if result["status"] != "ok":
        fault = _faults.of_result(result, kernel["name"])
        place = _faults.source_line(result, kernel)
        yield {**fault.describe(), **place, "cause": fault.id}
        return
    for kind, message in over_limits(result, target):
        yield {"kind": kind, "message": message}
    if result["spills"] > max_spills:
        message = f"spills {result['spills']} bytes a thread, with {result['registers']} registers"
        yield {"kind": "spills", "message": message}


def _as_recorded(kernel: Record) -> Environment:
    names = [name for name in kernel["extensions"] if name in _installed.extensions()]
    return Environment(extensions=tuple(names))


def _doubts(case: Case) -> Iterator[str]:
    _, kernel, target = case
    if lacking := [name for name in kernel["extensions"] if name not in _installed.extensions()]:
        yield f"it was recorded with {_cli.some(lacking)}, which is not installed"
    if not _targets.shared_limit(target):
        yield "Graft does not know how much shared memory this target has"


def examine(
    runner: Runner, chosen: Sequence[Case], max_spills: int, stock: bool = False
) -> tuple[list[Record], list[Record]]:
    """A row for each case, and the findings."""
    rows, findings = [], []
    require_targets(runner, [target for _, _, target in chosen])
    tasks = [task(each) if stock else task(each, _as_recorded(each[1])) for each in chosen]
    for case, result in zip(chosen, runner.run(tasks, "compiling")):
        entry = {**_cli.identify(case[1]), "target": _targets.name(case[2])}
        evidence = "text", "log", "chains"
        rows.append({**entry, **{k: v for k, v in result.items() if k not in evidence}})
        for problem in _problems(case, result, max_spills):
            name = digest([entry["kernel_id"], entry["target"], problem["kind"]])[:8]
            findings.append({"id": name, **entry, **problem})
    return rows, findings


def _lines(report: Record) -> Iterator[str]:
    for finding in report["findings"]:
        culprit = f" in {finding['at_fault']}" if finding.get("at_fault") else ""
        yield f"[{finding['id']}] {_cli.headline(finding)} for {finding['target']}"
        yield f"  {finding['kind'].replace('_', ' ')}{culprit}: {finding['message']}"
    yield from dict.fromkeys(
        f"cannot judge {each['kernel']} for {each['target']}: {each['reason']}"
        for each in report["unjudged"]
    )
    yield from _cli.describe_omissions(report["omitted"])
    compilations = _cli.count(len(report["results"]), "compilation")
    yield f"{compilations}, {_cli.count(len(report['findings']), 'finding')}"


@_cli.command
def main(argv: list[str]) -> int:
    """Compile a trace's kernels for other GPUs; report crashes, spills and shared memory."""
    parser = _cli.parser("compile", main)
    parser.add_argument("traces", nargs="+", metavar="TRACE")
    _targets.add_option(parser)
    parser.add_argument(
        "--max-spills", type=int, default=0, metavar="BYTES", help="spills to let pass (0)"
    )
    _cli.add_runner_options(parser)
    options = parser.parse_args(argv)
    traces = [Trace(each) for each in options.traces]
    chosen = cases(traces, options)
    with Runner(options, "compile", [str(each.folder) for each in traces]) as runner:
        rows, findings = examine(runner, chosen, options.max_spills)
    omitted = _cli.omissions(traces)
    unjudged = [
        {**_cli.identify(case[1]), "target": _targets.name(case[2]), "reason": reason}
        for case in chosen
        for reason in _doubts(case)
    ]
    report = {"findings": findings, "results": rows, "unjudged": unjudged, "omitted": omitted}
    names = {kernel["name"] for _, kernel, _ in chosen}
    gaps = unjudged + _status.missing(omitted, "kernels", names, options)
    status = _status.decide(options, len(findings), len(rows), len(gaps))
    return _status.finish("compile", options, report, _lines(report), status)
