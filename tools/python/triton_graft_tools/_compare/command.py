"""The command line of `graft compare`."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from triton_graft import GraftError

from .. import _cli, _status, _targets
from .._compile import LackingTarget
from .._portable.trace import Record
from .._runner import Environment
from . import kernels, output, suites, tests
from .causes import Cause

#: What `git bisect run` takes as "skip this commit".
_CANNOT_JUDGE = 125
_USAGE = """graft compare --old PYTHON --new PYTHON [OPTIONS] -- COMMAND
       graft compare --old XML... --new XML... [OPTIONS]
       graft compare TRACE... --old PYTHON --new PYTHON [OPTIONS]"""


class _BrokenEnvironment(GraftError):
    pass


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
    _targets.add_option(parser)
    _cli.add_runner_options(parser)
    options, command = _cli.parse_with_command(parser, argv)
    if command and (options.traces or options.scheduler or options.target or options.kernel):
        parser.error("a trace, --target, --kernel and --scheduler do not go with a command")
    if (command or options.traces) and len(options.old + options.new) != 2:
        parser.error("--old and --new take one Python each")
    return options, command


def _find_python(name: str) -> str:
    """Not resolved: a virtual environment's Python is a link."""
    found = shutil.which(str(Path(name, "bin", "python")) if Path(name).is_dir() else name)
    if not found:
        raise GraftError(f"{name} is not a Python that can be run")
    return os.path.abspath(found)


def _version(python: str) -> str:
    probe = [python, "-c", "import triton; print('Triton', triton.__version__)"]
    variables = {k: v for k, v in os.environ.items() if k != "GRAFT_EXTENSIONS"}
    result = subprocess.run(probe, capture_output=True, text=True, env=variables)
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise _BrokenEnvironment(f"{python} cannot import Triton: {reason}")
    return result.stdout.strip().rpartition("\n")[2]


def _read_baseline(path: str | None) -> dict[str, Record]:
    if not path:
        return {}
    try:
        causes = json.loads(Path(path).read_text())["causes"]
        return {str(each["id"]): {**each, "message": str(each["message"])} for each in causes}
    except (ValueError, KeyError, TypeError) as error:
        raise GraftError(f"{path} is not a report of graft compare --json: {error!r}") from None


def _compare_suite(
    options: argparse.Namespace, command: list[str], known: Record
) -> tuple[list[Cause], Record]:
    suite, old, new = suites.Suite(command, options), options.old[0], options.new[0]
    # For a bisection, the baseline tells which few tests to run.
    chosen = known.get(options.only, {}).get("tests")
    before = suite.run(Environment(old), "old: tests started", chosen)
    if not any(each["outcome"] == "passed" for each in before.values()):
        last = next(iter(before.values())).get("text", "").strip().rpartition("\n")[2]
        raise _BrokenEnvironment(f"nothing passes with {old}, so there is no comparing: {last}")
    causes, summary = tests.compare(
        before, suite.run(Environment(new), "new: tests started", chosen), new
    )
    if not options.only:
        tests.try_cures(causes, suite, new)
    if suites.EVERYTHING in before:
        for cause in causes:
            cause.reproducer = cause.rerun = shlex.join(suites.localize(command, new))
    return causes, summary


def _report(options: argparse.Namespace, command: list[str]) -> Record:
    known = _read_baseline(options.baseline)
    if command or options.traces:
        options.old, options.new = [_find_python(options.old[0])], [_find_python(options.new[0])]
        names = _version(options.old[0]), _version(options.new[0])
        if command:
            causes, summary = _compare_suite(options, command, known)
        else:
            causes, summary = kernels.compare(options)
    else:
        names = " ".join(options.old), " ".join(options.new)
        old, new = (suites.read_junit(list(map(Path, x))) for x in (options.old, options.new))
        old = {test: each for test, each in old.items() if _cli.in_shard(test, options.shard)}
        causes, summary = tests.compare(old, new, "python")
    unit = "kernels" if options.traces else "tests"
    described = [cause.describe(unit) for cause in causes]
    for cause in described if options.baseline else ():
        cause["state"] = "known" if cause["id"] in known else "new"
    present = {cause["id"] for cause in described}
    report = {"old": names[0], "new": names[1], "unit": unit, **summary, "causes": described}
    fixed = [
        {**each, "state": "fixed"}
        for name, each in known.items()
        if name not in present and not _lies_within(each, _unjudged(report), report)
    ]
    return {**report, "fixed": fixed, "_known": known}


def _members(cause: Record, unit: str) -> set[str]:
    return {each if unit == "tests" else each["id"] for each in cause.get(unit, [])}


def _unjudged(report: Record) -> set[str]:
    return {each["id"] for each in report["unjudged"] if each["id"]}


def _lies_within(cause: Record, members: set[str], report: Record) -> bool:
    return not report["compared"] or _members(cause, report["unit"]) <= members


def _verdict(report: Record, only: str, known: Record, allow_unjudged: bool) -> int:
    """Another failure may hide the one that is asked for, and so may tests that did not run."""
    if any(cause["id"] == only for cause in report["causes"]):
        return 1
    failures = [cause for cause in report["causes"] if cause["kind"] != "growth"]
    hidden = _unjudged(report).union(*(_members(cause, report["unit"]) for cause in failures))
    if only in known:
        return _CANNOT_JUDGE if _lies_within(known[only], hidden, report) else 0
    # With no baseline, the cause could lie in any test that was not judged.
    is_in_doubt = report["unjudged"] and not allow_unjudged
    return _CANNOT_JUDGE if is_in_doubt or len(hidden) >= report["compared"] else 0


@_cli.command
def main(argv: list[str]) -> int:
    """Find what a new Triton breaks in a test suite or a trace, grouped by cause."""
    options, command = _parse(argv)
    try:
        report = _report(options, command)
    except (_BrokenEnvironment, LackingTarget) as error:
        if not options.only:
            raise
        print(f"graft: cannot judge: {error}", file=sys.stderr)
        return _CANNOT_JUDGE
    known = report.pop("_known")
    judged = report["compared"] - len(report["not_run"]) * (report["unit"] == "tests")
    status = _status.decide(options, len(report["causes"]), judged, len(report["unjudged"]))
    if options.only:
        status = _verdict(report, options.only, known, options.allow_unjudged)
        for part in ("causes", "fixed"):
            report[part] = [each for each in report[part] if each["id"] == options.only]
        if status == _CANNOT_JUDGE:
            report["fixed"] = []
            print(
                "graft: cannot judge: other failures, or what did not run, may hide this cause",
                file=sys.stderr,
            )
    if options.markdown not in (None, "-"):
        Path(options.markdown).write_text("\n".join(output.markdown(report)) + "\n")
    lines = (output.markdown if options.markdown == "-" else output.terminal)(report)
    return _status.finish("compare", options, report, lines, status)
