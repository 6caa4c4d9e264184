"""List what a Triton release breaks in source files, and fix the mechanical cases."""

import argparse
import ast
import functools
import json
import sys
from pathlib import Path
from typing import Any, TextIO

from .._break import Meaning
from .._early_catalog import EARLY_RELEASES
from .._releases import RELEASES, number
from . import block_pointers, calls, early, files, global_values, hooks, names, recent, strings
from .callers import Callers
from .early import imported
from .files import UNREADABLE
from .module import Branch, Finding, Module
from .project import File, Project
from .source import Edits, Source

_MAX_ROUNDS = 64


def _may_rewrite(callers: Callers, file: File, node: ast.AST) -> bool:
    # An f-string can print its own source, and before Python 3.12 positions in it can be off.
    if any(isinstance(it, ast.JoinedStr) for it in file.module.lineage(node)):
        return False
    return file.module.branch(node) is Branch.TAKEN and not callers.are_guarded(file, node)


def _findings(file: File, release: str) -> list[Finding]:
    return [
        it
        for it in (
            *names.find(file),
            *calls.find(file),
            *early.find(file.module),
            *imported.find(file),
            *recent.find(file.module, release),
            *global_values.find(file),
        )
        if file.module.branch(it.node) is not Branch.SKIPPED
        and number(it.change.since)
        <= number(release)
        <= number(calls.LAST_BROKEN.get(it.change, RELEASES[-1]))
    ]


def _scan_alone(release: str, path: Path, source: Source) -> list[Finding]:
    """For the text of a string, whose imports do not lead from its file."""
    project = Project([], release, global_values.plain_lines)
    return _detect(File(path.resolve(), Module(source), project), release)


def _detect(file: File, release: str) -> list[Finding]:
    module, found = file.module, _findings(file, release)
    in_strings = list(strings.find(module, functools.partial(_scan_alone, release, file.path)))
    # Following the branches is slow, and in most files it could change nothing.
    if found or in_strings or names.aliases_math(module) or global_values.rewraps(module):
        file.project.mark_branches(file)
    if module.marks:
        found = _findings(file, release)
    return found + [it for it in in_strings if module.branch(it.node) is not Branch.SKIPPED]


def scan(source: Source, release: str, callers: Callers, path: Path) -> list[Finding]:
    file = File(path.resolve(), Module(source), callers.project)
    found = _detect(file, release)
    may_rewrite = functools.partial(_may_rewrite, callers)
    for finding in (it for it in found if it.edits):
        is_allowed = all(may_rewrite(file, it) for it in (finding.node, *finding.others))
        if not is_allowed or hooks.would_split(file, finding, may_rewrite):
            finding.edits = []
    # Their rewrite suits every release, so no branch keeps it out.
    found = block_pointers.plan(file, found)
    return sorted(found, key=lambda it: (it.line or it.node.lineno, it.node.col_offset))


def fix(source: Source, release: str, callers: Callers, path: Path) -> tuple[Source, list[Finding]]:
    """The rewritten source and the findings that it no longer has."""
    fixed: list[Finding] = []
    for _ in range(_MAX_ROUNDS):  # A fix that is in another's way waits for the next round.
        edits = Edits()
        for finding in scan(source, release, callers, path):
            if finding.edits and edits.take(finding.edits):
                fixed.append(finding)
        if not edits.taken:
            return source, fixed
        source = source.edited(edits.taken)
    raise ValueError(f"fixes remain after {_MAX_ROUNDS} rounds")


def _record(path: Path, finding: Finding) -> dict[str, Any]:
    return {
        "file": str(path),
        "line": finding.line or finding.node.lineno,
        "rule": finding.change.rule,
        "api": finding.what,
        "since": finding.change.since,
        "advice": finding.change.advice,
        "fixable": bool(finding.edits),
        "reason": finding.reason,
        "shimmed": finding.change.shimmed,
        "silent": isinstance(finding.change, Meaning),
    }


def _error(path: Path, error: BaseException, doing: str = "read") -> dict[str, Any]:
    cause = getattr(error, "msg", None) or getattr(error, "strerror", None) or str(error)
    if isinstance(error, RecursionError | MemoryError):
        cause = "it is nested too deeply for Python's parser"
    if isinstance(error, SyntaxError) and doing == "read":
        doing = "parse"
    line = getattr(error, "lineno", None) or 1
    return {"file": str(path), "line": line, "message": f"cannot {doing}: {cause}"}


def _say(item: dict[str, Any], text: str, out: TextIO) -> None:
    line = f"{item['file']}:{item['line']}: {text}"
    encoding = out.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=out)


def _describe(item: dict[str, Any], verb: str) -> str:
    tags = item["rule"] + ", fixable" * item["fixable"] + ", no shim" * (not item["shimmed"])
    why = f"; not rewritten, because {item['reason']}" * bool(item["reason"])
    return f"{item['api']} {verb} from Triton {item['since']}: {item['advice']}{why} [{tags}]"


def _print(report: dict[str, Any], out: TextIO) -> None:
    for item in report["fixed"]:
        _say(item, f"fixed {item['api']}", out)
    for item in report["findings"]:
        _say(item, _describe(item, "changes its meaning" if item["silent"] else "fails"), out)
    for item in report["possible"]:
        _say(item, _describe(item, "may change its meaning"), out)
    for item in report["errors"]:
        _say(item, item["message"], out)
    counts = ", ".join(f"{len(report[key])} {key}" for key in ("findings", "fixed", "errors"))
    counts += f", {len(report['possible'])} possible" * bool(report["possible"])
    print(f"Triton {report['to']}, {report['files']} files: {counts}", file=out)


def _release(text: str) -> str:
    return ".".join(text.split(".")[:2])


def _visit(
    path: Path, callers: Callers, options: argparse.Namespace, report: dict[str, Any]
) -> None:
    report["files"] += 1
    try:
        if path.name.endswith(files.TEMPLATES):
            scanner = functools.partial(_scan_alone, options.to, path)
            findings = strings.find_in_template(Source.bytes_of(path), scanner)
        else:
            source = Source.read(path)
            findings = scan(source, options.to, callers, path)
    except UNREADABLE as error:
        report["errors"].append(_error(path, error))
        return
    if (options.fix or options.diff) and any(it.edits for it in findings):
        try:
            new, fixed = fix(source, options.to, callers, path)
            if options.diff:
                sys.stdout.buffer.write(files.patch(path, source.raw, new.raw))
            else:
                remaining = scan(new, options.to, callers, path)
                files.rewrite(path, source.raw, new.raw)
                report["fixed"] += [_record(path, it) for it in fixed]
                findings = remaining
        except UNREADABLE as error:
            report["errors"].append(_error(path, error, "fix"))
    for it in findings:
        # Code that was written after a change of meaning expects the new one.
        is_advisory = isinstance(it.change, Meaning) or not it.is_certain
        if not is_advisory or number(it.change.since) > number(options.written_for):
            report["findings" if it.is_certain else "possible"].append(_record(path, it))


def main(argv: list[str]) -> int:
    """List what a Triton release breaks in source files, and fix the mechanical cases."""
    parser = argparse.ArgumentParser(
        prog="graft compat",
        description=__doc__,
        epilog="Exit status: 0 if clean, 1 for findings or unreadable files, 2 for bad usage.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file or folder")
    parser.add_argument(
        "--to", type=_release, choices=RELEASES, default=RELEASES[-1], help="default: the newest"
    )
    parser.add_argument(
        "--from",
        dest="written_for",
        type=_release,
        choices=(*EARLY_RELEASES, *RELEASES),
        default=RELEASES[0],
        help="the release that the code was written for: earlier changes of meaning are left out",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the report as JSON")
    output.add_argument(
        "--diff",
        action="store_true",
        help="change nothing, and print the fixes as a patch; the report goes to standard error",
    )
    parser.add_argument("--fix", action="store_true", help="rewrite the files in place")
    options = parser.parse_args(argv)
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    report: dict[str, Any] = {
        "to": options.to,
        "files": 0,
        "findings": [],
        "possible": [],
        "fixed": [],
        "errors": [],
    }
    found = files.python_files(
        options.paths,
        lambda error: report["errors"].append(_error(Path(error.filename), error)),
        (".py", *files.TEMPLATES),
    )
    # A file counts once, however many links lead to it.
    paths = list({it.resolve(): it for it in reversed(list(found))}.values())[::-1]
    callers = Callers(Project(paths, options.to, global_values.plain_lines))
    for path in paths:
        _visit(path, callers, options, report)

    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _print(report, sys.stderr if options.diff else sys.stdout)
    return int(bool(report["findings"] or report["errors"]))
