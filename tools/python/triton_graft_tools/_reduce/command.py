"""The command line of `graft reduce`."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from triton_graft import GraftError

from .. import _cli, _compile, _faults, _status, _targets
from .._check import command as check
from .._check import culprit, examination
from .._portable.trace import Record, Trace
from .._record.command import record
from .._runner import Runner, Task, launch_task
from . import reproducer
from .search import Shrinker

_SCRIPT_BUDGET, _SCRIPT_LAUNCHES = 1 << 30, 32
_REDUCIBLE = ("error", "crash", "hang", "wrong", "fault")
_TRIAL_SECONDS = 30


def _find(runner: Runner, trace: Trace, options: argparse.Namespace) -> Record:
    """A report with the finding to reduce or, failing that, with those that do not reduce."""

    def wanted(findings: Sequence[Record]) -> list[Record]:
        if not options.only:
            return [each for each in findings if each["kind"] != "spills"]
        named = [each for each in findings if options.only in (each["id"], each.get("cause"))]
        if named and not any(map(_is_reducible, named)):
            raise GraftError(f"only crashes and wrong results reduce, not {named[0]['kind']}")
        return named

    cases = _compile.cases([trace], options)
    findings = wanted(_compile.examine(runner, cases, 0, stock=True)[1])
    report: Record = {"examined": len(cases), "unjudged": [], "omitted": _cli.omissions([trace])}
    names = {kernel["name"] for _, kernel, _ in cases}
    if not any(map(_is_reducible, findings)):
        launches = _cli.select([trace], "launches", options, may_be_none=True)
        checked = examination.examine(runner, launches, use_gpu=True, search=False)
        findings += wanted(checked["findings"])
        report["unjudged"] = checked["unjudged"]
    if options.only and not findings:
        raise GraftError(f"there is no finding {options.only} here; give the same --target")
    report["omitted"] = _status.missing(report["omitted"], "launches", names, options)
    return {**report, "findings": list(filter(_is_reducible, findings))[:1] or findings}


def _is_reducible(finding: Record) -> bool:
    return finding["kind"] in _REDUCIBLE


def _shrink(
    runner: Runner,
    case: _compile.Case,
    still_fail: Callable[[Sequence[str]], list[bool]],
    seconds: float,
) -> Record | None:
    """None if the failure does not come from the front end's IR."""
    trace, kernel, target = case
    arguments = {"trace": str(trace.folder), "kernel": kernel["id"], "target": target}
    (start,) = runner.run([Task("_reduce.tasks:front_end", arguments)])
    is_plain = start["status"] == "ok" and not kernel["gluon"] and "needs_extension" not in start
    if not is_plain or not still_fail([start["text"]])[0]:
        return None
    search = Shrinker(runner, start, still_fail, seconds)
    best = search.run()
    sizes = {"ops_before": start["ops"], "ops_after": best["ops"]}
    return {**sizes, "ir": best["text"], "timed_out": search.is_late}


def _reduce_failure(
    runner: Runner, trace: Trace, finding: Record, seconds: float
) -> tuple[Record, str]:
    kernel = trace.read("kernels", finding["kernel_id"])
    is_as_recorded = finding["target"] == _targets.name(kernel["target"])
    target = kernel["target"] if is_as_recorded else _targets.parse(finding["target"])[0]
    case = trace, kernel, target

    def still_fail(texts: Sequence[str]) -> list[bool]:
        return [
            each["status"] != "ok"
            and _faults.of_result(each, kernel["name"]).id == finding["cause"]
            for each in runner.run([_compile.task(case, text=text) for text in texts])
        ]

    title = f"Triton {runner.describe()['triton']}, {finding['target']}: {finding['message']}"
    if result := _shrink(runner, case, still_fail, seconds):
        return result, reproducer.from_ir(title, kernel, target, result["ir"])
    return {}, reproducer.from_source(title, trace, kernel, target)


def _reduce_launch(
    runner: Runner, trace: Trace, finding: Record, seconds: float
) -> tuple[Record, str]:
    """For a wrong result, or a launch that faults the GPU, hangs it or ends its process."""
    if finding.get("culprit") == "the front end":
        raise GraftError("this fault is in the front end, before any IR; errata cures it")
    if not (gpu := runner.describe()["gpu"]):
        raise GraftError(f"{finding['kernel']} gives a wrong result, which takes a GPU to reduce")
    kernel = trace.read("kernels", finding["kernel_id"])
    launch = trace.read("launches", finding["launch"])
    (stock,) = runner.run([culprit.trial((trace, launch, kernel), gpu, {})])
    blamed = culprit.search(runner, [((trace, launch, kernel), stock)], gpu)[0]["culprit"]
    cure: Record = {"ptxas_off": True} if blamed == "ptxas" else {"skip": blamed}

    def judge(texts: Sequence[str], variant: Record) -> list[Record]:
        calls = [{"target": gpu, "text": text, "variant": variant} for text in texts]
        tasks = [launch_task("_check.tasks:judge_reduced", trace, launch, **x) for x in calls]
        return runner.run(tasks, timeout=min(runner.timeout, _TRIAL_SECONDS))

    def recurs(result: Record) -> bool:
        kind = (_faults.of_device(result) or {}).get("kind", result.get("verdict"))
        return bool(kind == finding["kind"])

    def still_fail(texts: Sequence[str]) -> list[bool]:
        failing = [text for text, each in zip(texts, judge(texts, {})) if recurs(each)]
        if blamed:
            cured = zip(failing, judge(failing, cure))
            failing = [text for text, each in cured if each.get("verdict") == "right"]
        return [text in failing for text in texts]

    what = "wrong result" if finding["kind"] == "wrong" else finding["kind"]
    result = _shrink(runner, (trace, kernel, gpu), still_fail, seconds)
    if not result or not recurs(last := judge([result["ir"]], {})[0]):
        raise GraftError(
            f"the {what} of {finding['kernel']} does not recur from plain Triton's IR on this GPU"
        )
    before = [trace.buffer(each["before"]) for each in launch["buffers"]]
    title = f"Triton {runner.describe()['triton']}, {_targets.name(gpu)}: a {what}"
    script = reproducer.from_ir(
        title + f", from {blamed}" * bool(blamed), kernel, gpu, result["ir"]
    )
    script += reproducer.launching(launch, before, last.get("bounds", []))
    return {**result, "culprit": blamed}, script


def _reduce(trace: Trace, options: argparse.Namespace) -> Record:
    with Runner(options, "reduce", str(Path(options.input).resolve()), options.only) as runner:
        report = _find(runner, trace, options)
        if not any(map(_is_reducible, report["findings"])):
            return report
        (finding,) = report["findings"]
        reduce = _reduce_launch if "launch" in finding else _reduce_failure
        result, script = reduce(runner, trace, finding, options.time_limit)
    Path(options.output).write_text(script)
    return {**report, "reproducer": options.output, **result}


def _lines(report: Record) -> Iterator[str]:
    for finding in report["findings"]:
        message = finding.get("message", finding["kind"])
        yield f"[{finding['id']}] {_cli.headline(finding)}: {message}"
    if "reproducer" not in report:
        yield from check.describe_unjudged(report["unjudged"])
        yield from _cli.describe_omissions(report["omitted"])
        if report["script_status"]:
            yield f"the script failed, with status {report['script_status']}"
        yield "nothing to reduce: no crash and no wrong result was found"
        return
    if "ir" in report:
        late = ", when the time ran out" * report["timed_out"]
        yield f"{report['ops_before']} ops reduced to {report['ops_after']}{late}"
    else:
        yield "it has no IR that shows the fault, so it is kept as it was written"
    yield f"wrote {report['reproducer']}"


@_cli.command
def main(argv: list[str]) -> int:
    """Shrink a crash or a wrong result to a small script that needs no Graft."""
    parser = _cli.parser("reduce", main)
    parser.add_argument("input", metavar="TRACE", help="a trace, or a Python script to record")
    parser.add_argument("-o", "--output", default="reproducer.py", help="(reproducer.py)")
    parser.add_argument("--only", metavar="ID", help="a finding of compile or check (the first)")
    parser.add_argument(
        "--time-limit",
        type=_cli.positive,
        default=900,
        metavar="SECONDS",
        help="when to settle for what has been reached (900)",
    )
    _targets.add_option(parser)
    _cli.add_runner_options(parser, timeout=120)
    options = parser.parse_args(argv)
    output = Path(options.output).resolve()
    if output == Path(options.input).resolve() or output.is_dir() or not output.parent.is_dir():
        raise GraftError(f"cannot write the reproducer to {options.output}; choose another -o")
    script_status, notes = 0, list[Record]()
    with tempfile.TemporaryDirectory(prefix="graft-reduce-") as folder:
        if options.input.endswith(".py") and Path(options.input).is_file():
            trace = Trace.create(folder)
            command = [sys.executable, options.input]
            script_status, notes = record(trace, command, _SCRIPT_BUDGET, _SCRIPT_LAUNCHES, True)
            if not trace.names("kernels"):
                raise GraftError(f"{options.input} compiled no kernel")
        else:
            trace = Trace(options.input)
        report = {**_reduce(trace, options), "script_status": script_status}
    report["omitted"] += notes
    gaps = len(report["unjudged"] + report["omitted"]) + bool(script_status)
    status = _status.decide(options, len(report["findings"]), report["examined"], gaps)
    return _status.finish("reduce", options, report, _lines(report), status)
