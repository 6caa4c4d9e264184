"""The command line of `graft compare`."""

import argparse
import json
import re
import sys
import textwrap
import time
from pathlib import Path

from triton_graft import GraftError

from .. import _cli, _status, _targets
from .._compile import LackingTarget
from .._portable.trace import Record
from .._runner import Environment
from . import cures, junit, kernels, output, reproducers, sides, suites, tests, wrong_values
from .causes import Cause, group
from .logs import EVERYTHING, Run
from .sides import BrokenEnvironment

#: What `git bisect run` takes as "skip this commit".
_CANNOT_JUDGE = 125
_USAGE = """graft compare --old PYTHON --new PYTHON [OPTIONS] -- COMMAND
       graft compare --old XML... --new XML... [OPTIONS]
       graft compare TRACE... --old PYTHON --new PYTHON [OPTIONS]"""


#: Ways for pytest not to start that are no doing of Triton's.
_MISUSE = re.compile(
    r"No module named '?pytest'?$|: error: (unrecognized arguments|argument )", re.M
)
_LAST_LINES = 25


def _parse(argv: list[str]) -> tuple[argparse.Namespace, list[str]]:
    parser = _cli.parser("compare", main, _USAGE)
    add = parser.add_argument
    add("traces", nargs="*", metavar="TRACE")
    for side in ("old", "new"):
        add(f"--{side}", nargs="+", required=True, help="a Python, or JUnit XML files or folders")
    add("--baseline", metavar="JSON", help="an earlier report; marks causes new, known or fixed")
    add("--only", metavar="ID", help="exit 1 if this cause is there, 0 if not, 125 if in doubt")
    add("--markdown", metavar="FILE", help="also write a tracker; - for standard output")
    add("--reproducers", metavar="FOLDER", help="write a script for each failure to compile")
    add("--compile-only", action="store_true", help="do not run a trace's kernels")
    add(
        "--cure-sample",
        type=_cli.positive,
        metavar="N",
        help="how many of a cause's tests (20) or kernels (10) a cure is tried on",
    )
    _targets.add_option(parser)
    _cli.add_runner_options(parser)
    options, command = _cli.parse_with_command(parser, argv)
    if command and (options.traces or options.scheduler or options.target or options.kernel):
        parser.error("a trace, --target, --kernel and --scheduler do not go with a command")
    if (command or options.traces) and len(options.old + options.new) != 2:
        parser.error("--old and --new take one Python each")
    if not 0 < options.timeout < 1e8:
        parser.error("--timeout must be a positive number of seconds")
    return options, command


def _read_baseline(path: str | None) -> dict[str, Record]:
    if not path:
        return {}
    try:
        causes = json.loads(Path(path).read_bytes())["causes"]
        return {str(each["id"]): {**each, "message": str(each["message"])} for each in causes}
    except (ValueError, KeyError, TypeError) as error:
        raise GraftError(f"{path} is not a report of graft compare --json: {error!r}") from None


def _require_a_start(run: Run, side: Environment, may_fail: bool = False) -> None:
    if run.outcome(EVERYTHING) == "failed":
        ending = run.results[EVERYTHING]
        if not may_fail or _MISUSE.search(ending["output"]):
            last = "\n".join(x[:300] for x in ending["output"].strip().splitlines()[-_LAST_LINES:])
            last = textwrap.indent(_cli.harmless(last), "  ")
            raise BrokenEnvironment(
                f"no test ran with {side.python}, so there is no comparing. The command ended "
                f"with status {ending['exit_status']}:\n{last}"
            )


def _compare_suite(
    options: argparse.Namespace, command: list[str], lent: tuple[str, ...], known: Record
) -> tuple[list[Cause], Record]:
    suite = suites.Suite(command, options)
    old, new = Environment(options.old[0], lent), Environment(options.new[0], lent)
    # For a bisection, the baseline tells which few tests to run.
    chosen = known.get(options.only, {}).get("tests")
    before = suite.run(old, "old: tests run", chosen)
    _require_a_start(before, old)
    has_passes = any(each["outcome"] == "passed" for each in before.results.values())
    after = suite.run(new, "new: tests run", chosen) if has_passes else Run({})
    _require_a_start(after, new, may_fail=True)
    findings = list(tests.findings(before, after))
    causes = group(wrong_values.explain(findings, suite, (old, new), (before, after)))
    if not options.only:
        causes = cures.try_on(causes, suite, new, after, options.cure_sample or 20)
    for cause in causes:
        names = [each["id"] for each in cause.members]
        cause.reproducer, cause.rerun = (
            reproducers.for_suite(command, before.arguments, new, x) for x in (names[:1], names)
        )
    return causes, tests.summary(before, after)


def _compare_reports(options: argparse.Namespace) -> tuple[list[Cause], Record]:
    old, new = (
        Run(junit.read_junit(list(map(Path, paths)))) for paths in (options.old, options.new)
    )
    for run in (old, new):
        run.results = {
            test: each
            for test, each in run.results.items()
            if _cli.in_shard(test, options.shard) or (run is new and "::" not in test)
        }
    causes = group(tests.findings(old, new))
    for cause in causes:
        names = [each["id"] for each in cause.members]
        cause.reproducer, cause.rerun = map(reproducers.for_reports, (names[:1], names))
    return causes, tests.summary(old, new)


def _ids(cause: Record) -> set[str]:
    return {cause["id"], *cause.get("other_ids", ())}


def _report(options: argparse.Namespace, command: list[str], known: Record) -> Record:
    start, lent, notes = time.monotonic(), tuple[str, ...](), list[str]()
    if command or options.traces:
        old, new = sides.examine(options.old[0], options.new[0])
        options.old, options.new, names = [old.python], [new.python], (old.name, new.name)
        if command:
            lent, notes = sides.to_lend(old, new)
            causes, summary = _compare_suite(options, command, lent, known)
        else:
            causes, summary = kernels.compare(options)
    else:
        names = " ".join(options.old), " ".join(options.new)
        causes, summary = _compare_reports(options)
    unit = "kernels" if options.traces else "tests"
    described = [cause.describe(unit) for cause in causes]
    earlier = set().union(*map(_ids, known.values()))
    for cause in described if options.baseline else ():
        cause["state"] = "known" if _ids(cause) & earlier else "new"
    present = set().union(*map(_ids, described))
    report: Record = {"old": names[0], "new": names[1], "unit": unit, "lent": lent, **summary}
    report.update(notes=notes + summary.get("notes", []), causes=described)
    fixed = [
        {**each, "state": "fixed"}
        for each in known.values()
        if not _ids(each) & present and not _lies_within(each, _untried(report), report)
    ]
    report["shortfall"] = "" if options.only else output.shortfall(report)
    return {**report, "fixed": fixed, "seconds": round(time.monotonic() - start, 1)}


def _members(cause: Record, unit: str) -> set[str]:
    return {each if unit == "tests" else each["id"] for each in cause.get(unit, [])}


def _untried(report: Record) -> set[str]:
    idle = report["failed_before"] + report["skipped"] if report["unit"] == "tests" else []
    return _unjudged(report).union(*(each["tests"] for each in idle))


def _unjudged(report: Record) -> set[str]:
    return {each["id"] for each in report["unjudged"] if each["id"]}


def _lies_within(cause: Record, members: set[str], report: Record) -> bool:
    return not report["compared"] or _members(cause, report["unit"]) <= members


def _verdict(report: Record, only: str, known: Record, allow_unjudged: bool) -> int:
    """Another failure may hide the one that is asked for, and so may tests that did not run."""
    wanted = _ids(known.get(only, {"id": only}))
    if any(_ids(cause) & wanted for cause in report["causes"]):
        return 1
    failures = [cause for cause in report["causes"] if cause["kind"] != "growth"]
    hidden = _unjudged(report).union(*(_members(cause, report["unit"]) for cause in failures))
    if only in known:
        return _CANNOT_JUDGE if _lies_within(known[only], hidden | _untried(report), report) else 0
    # With no baseline, the cause could lie in any test that was not judged.
    is_in_doubt = report["unjudged"] and not allow_unjudged
    return _CANNOT_JUDGE if is_in_doubt or len(hidden) >= report["compared"] else 0


@_cli.command
def main(argv: list[str]) -> int:
    """Find what a new Triton breaks in a test suite or a trace, grouped by cause."""
    options, command = _parse(argv)
    known = _read_baseline(options.baseline)
    try:
        report = _report(options, command, known)
    except (BrokenEnvironment, LackingTarget) as error:
        if not options.only:
            raise
        print(f"graft: cannot judge: {error}", file=sys.stderr)
        return _CANNOT_JUDGE
    judged = report["compared"] - len(report["not_run"]) * (report["unit"] == "tests")
    gaps = len(report["unjudged"]) + bool(report["shortfall"])
    status = _status.decide(options, len(report["causes"]), judged, gaps)
    if options.only:
        status = _verdict(report, options.only, known, options.allow_unjudged)
        wanted = _ids(known.get(options.only, {"id": options.only}))
        for part in ("causes", "fixed"):
            report[part] = [each for each in report[part] if _ids(each) & wanted]
        if status == _CANNOT_JUDGE:
            report["fixed"] = []
            print(
                "graft: cannot judge: other failures, or what did not run, may hide this cause",
                file=sys.stderr,
            )
    if options.markdown not in (None, "-"):
        Path(options.markdown).write_text(
            "\n".join(output.markdown(report)) + "\n", encoding="utf-8", errors="replace"
        )
    lines = (output.markdown if options.markdown == "-" else output.terminal)(report)
    return _status.finish("compare", options, report, lines, status)
