"""List what a Triton release breaks in source files, and fix the mechanical cases."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._catalog import RELEASES
from . import calls, global_values, names
from .module import Finding, Module
from .project import Project
from .source import Source

_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages"}
_MAX_ROUNDS = 64
_UNREADABLE = (OSError, SyntaxError, ValueError, LookupError, RecursionError, MemoryError)


def scan(source: Source, release: str, project: Project, path: Path) -> list[Finding]:
    module, position = Module(source), RELEASES.index
    found = [*names.find(module), *calls.find(module), *global_values.find(module, project, path)]
    found.sort(key=lambda it: (it.node.lineno, it.node.col_offset))
    return [
        it
        for it in found
        if position(it.change.since)
        <= position(release)
        <= position(calls.LAST_BROKEN.get(it.change, RELEASES[-1]))
    ]


def fix(source: Source, release: str, project: Project, path: Path) -> tuple[Source, list[Finding]]:
    """The rewritten source and the findings that it no longer has."""
    fixed: list[Finding] = []
    for _ in range(_MAX_ROUNDS):  # One fix can make way for the next.
        fixable = [it for it in scan(source, release, project, path) if it.edits]
        if not fixable:
            return source, fixed
        source = source.edited(edit for it in fixable for edit in it.edits)
        fixed += fixable
    raise ValueError(f"fixes remain after {_MAX_ROUNDS} rounds")


def _files(paths: list[Path], errors: list[dict[str, Any]]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        errors.append(_error(Path(error.filename), error))

    for path in paths:
        if not path.is_dir():
            yield path
            continue
        for folder, children, files in os.walk(path, onerror=unreadable):
            children[:] = sorted(
                it for it in children if it[0] != "." and it not in _SKIPPED_FOLDERS
            )
            found = (Path(folder, name) for name in sorted(files) if name.endswith(".py"))
            yield from (it for it in found if it.is_file())


def _record(path: Path, finding: Finding) -> dict[str, Any]:
    return {
        "file": str(path),
        "line": finding.node.lineno,
        "rule": finding.change.rule,
        "api": finding.what,
        "since": finding.change.since,
        "advice": finding.change.advice,
        "fixable": bool(finding.edits),
        "shimmed": finding.change.shimmed,
    }


def _error(path: Path, error: BaseException, doing: str = "read") -> dict[str, Any]:
    cause = getattr(error, "msg", None) or getattr(error, "strerror", None) or str(error)
    if isinstance(error, RecursionError | MemoryError):
        cause = "it is nested too deeply for Python's parser"
    if isinstance(error, SyntaxError) and doing == "read":
        doing = "parse"
    line = getattr(error, "lineno", None) or 1
    return {"file": str(path), "line": line, "message": f"cannot {doing}: {cause}"}


def _say(item: dict[str, Any], text: str) -> None:
    line = f"{item['file']}:{item['line']}: {text}"
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding))


def _print(report: dict[str, Any]) -> None:
    for item in report["fixed"]:
        _say(item, f"fixed {item['api']}")
    for item in report["findings"]:
        tags = item["rule"] + ", fixable" * item["fixable"] + ", no shim" * (not item["shimmed"])
        _say(item, f"{item['api']} fails from Triton {item['since']}: {item['advice']} [{tags}]")
    for item in report["errors"]:
        _say(item, item["message"])
    counts = ", ".join(f"{len(report[key])} {key}" for key in ("findings", "fixed", "errors"))
    print(f"Triton {report['to']}, {report['files']} files: {counts}")


def _release(text: str) -> str:
    return ".".join(text.split(".")[:2])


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
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--fix", action="store_true", help="rewrite the files in place")
    options = parser.parse_args(argv)
    for path in options.paths:
        if not path.exists():
            parser.error(f"{path} does not exist")

    report: dict[str, Any] = {
        "to": options.to,
        "files": 0,
        "findings": [],
        "fixed": [],
        "errors": [],
    }
    project, readable = Project(), []
    for path in dict.fromkeys(_files(options.paths, report["errors"])):
        report["files"] += 1
        try:
            module = Module(Source.read(path))
            project.add(path, module, global_values.plain_lines(module))
            readable.append(path)
        except _UNREADABLE as error:
            report["errors"].append(_error(path, error))
    for path in readable:
        try:
            source = Source.read(path)
            findings = scan(source, options.to, project, path)
        except _UNREADABLE as error:
            report["errors"].append(_error(path, error))
            continue
        if options.fix and any(it.edits for it in findings):
            try:
                source, fixed = fix(source, options.to, project, path)
                source.write(path)
            except _UNREADABLE as error:
                report["errors"].append(_error(path, error, "fix"))
            else:
                report["fixed"] += [_record(path, it) for it in fixed]
                findings = scan(source, options.to, project, path)
        report["findings"] += [_record(path, it) for it in findings]

    if options.json:
        print(json.dumps(report, indent=2))
    else:
        _print(report)
    return int(bool(report["findings"] or report["errors"]))
