"""The command line of `graft reduce`."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from triton_graft import GraftError

from .. import _cli, _compile, _faults, _targets
from .._check import command as check
from .._check import culprit
from .._portable.trace import Record, Trace
from .._record.command import record
from .._runner import Runner, Task
from . import reproducer
from .search import Search

_SCRIPT_BUDGET, _SCRIPT_LAUNCHES = 1 << 30, 32
_REDUCIBLE = ("error", "crash", "hang", "wrong")


def _find(runner: Runner, trace: Trace, options: argparse.Namespace) -> Record | None:
    def choose(findings: Sequence[Record]) -> Record | None:
        named = [each for each in findings if options.only in (None, each["id"], each.get("cause"))]
        if options.only and named and named[0]["kind"] not in _REDUCIBLE:
            raise GraftError(f"only crashes and wrong results reduce, not {named[0]['kind']}")
        return next((each for each in named if each["kind"] in _REDUCIBLE), None)

    found = choose(_compile.examine(runner, _compile.cases([trace], options), 0, stock=True)[1])
    if not found and trace.names("launches"):
        launches = _cli.select([trace], "launches", options)
        found = choose(check.examine(runner, launches, use_gpu=False)["findings"])
    if not found and options.only:
        raise GraftError(f"there is no finding {options.only} here; give the same --target")
    return found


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
    if kernel["gluon"] or start["status"] != "ok" or not still_fail([start["text"]])[0]:
        return None
    search = Search(runner, start, still_fail, seconds)
    best = search.run()
    sizes = {"ops_before": start["ops"], "ops_after": best["ops"]}
    return {**sizes, "ir": best["text"], "timed_out": search.is_late}


def _reduce_failure(
    runner: Runner, trace: Trace, finding: Record, seconds: float
) -> tuple[Record, str]:
    kernel, (target,) = (
        trace.read("kernels", finding["kernel_id"]),
        _targets.parse(finding["target"]),
    )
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


def _reduce_wrong_result(
    runner: Runner, trace: Trace, finding: Record, seconds: float
) -> tuple[Record, str]:
    if finding.get("culprit") == "the front end":
        raise GraftError("this fault is in the front end, before any IR; errata cures it")
    if not (gpu := runner.describe()["gpu"]):
        raise GraftError(f"{finding['kernel']} gives a wrong result, which takes a GPU to reduce")
    kernel = trace.read("kernels", finding["kernel_id"])
    arguments = {"trace": str(trace.folder), "launch": finding["launch"], "target": gpu}
    blamed = culprit.search(runner, [(trace, finding["launch"], kernel)], gpu)[0]["culprit"]
    cure = {"ptxas_off": True} if blamed == "ptxas" else {"skip": blamed} if blamed else None

    def judge(texts: Sequence[str]) -> list[Record]:
        calls = [{**arguments, "text": text, "cure": cure} for text in texts]
        return runner.run([Task("_check.tasks:judge_reduced", each) for each in calls], timeout=30)

    def still_fail(texts: Sequence[str]) -> list[bool]:
        return [bool(each.get("bounds")) for each in judge(texts)]

    result = _shrink(runner, (trace, kernel, gpu), still_fail, seconds)
    if not result or not (bounds := judge([result["ir"]])[0].get("bounds")):
        raise GraftError(f"the wrong result of {finding['kernel']} does not recur on this GPU")
    launch = trace.read("launches", finding["launch"])
    before = [trace.buffer(each["before"]) for each in launch["buffers"]]
    title = f"Triton {runner.describe()['triton']}, {_targets.name(gpu)}: a wrong result"
    script = reproducer.from_ir(
        title + f", from {blamed}" * bool(blamed), kernel, gpu, result["ir"]
    )
    return {**result, "culprit": blamed}, script + reproducer.launching(launch, before, bounds)


def _reduce(trace: Trace, options: argparse.Namespace) -> Record:
    with Runner(options, "reduce", str(Path(options.input).resolve()), options.only) as runner:
        if not (finding := _find(runner, trace, options)):
            return {"findings": []}
        reduce = _reduce_wrong_result if finding["kind"] == "wrong" else _reduce_failure
        result, script = reduce(runner, trace, finding, options.time_limit)
    Path(options.output).write_text(script)
    return {"findings": [finding], "reproducer": options.output, **result}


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
    with tempfile.TemporaryDirectory(prefix="graft-reduce-") as folder:
        if options.input.endswith(".py") and Path(options.input).is_file():
            trace = Trace.create(folder)
            record(trace, [sys.executable, options.input], _SCRIPT_BUDGET, _SCRIPT_LAUNCHES, True)
            if not trace.names("kernels"):
                raise GraftError(f"{options.input} compiled no kernel")
        else:
            trace = Trace(options.input)
        report = _reduce(trace, options)
    if options.json:
        return _cli.print_json("reduce", report, failed=bool(report["findings"]))
    if not report["findings"]:
        print("nothing to reduce: no crash and no wrong result")
        return 0
    finding = report["findings"][0]
    outcome = "it has no IR that shows the fault, so it is kept as it was written"
    if "ir" in report:
        outcome = f"{report['ops_before']} ops reduced to {report['ops_after']}"
        outcome += ", when the time ran out" * report["timed_out"]
    headline = f"[{finding['id']}] {_cli.headline(finding)}: {finding.get('message', 'wrong')}"
    _cli.print_lines([headline, outcome, f"wrote {options.output}"])
    return 1
