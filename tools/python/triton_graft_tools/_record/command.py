"""The command line of `graft record`."""

import argparse
import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from triton_graft import GraftError, program

from .. import _cli
from .._portable.trace import KINDS, Record, Trace, write_whole

#: Carries the settings to every process of the recorded program.
VARIABLE = "GRAFT_RECORD"
#: A recorder that starts makes a file of this name beside the ledger.
LOADED = ".loaded"


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,13}(?:\.\d+)?)\s*([KMGT]?)i?B?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 500M or 2G")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))


def record(
    trace: Trace, command: Sequence[str], budget: int, per_kernel: int, quiet: bool
) -> tuple[int, list[Record]]:
    """Returns the command's exit status, and the notes that did not fit on the trace's disk."""
    with tempfile.TemporaryDirectory(prefix="graft-record-") as folder:
        ledger = Path(folder, ".ledger")
        with ledger.open("wb") as file:
            file.truncate(trace.size())
        settings = {"trace": str(trace.folder), "budget": budget, "per_kernel": per_kernel}
        environment = program.environment("record")
        environment[VARIABLE] = json.dumps({**settings, "ledger": str(ledger)})
        try:
            child = subprocess.Popen(command, env=environment, stdout=sys.stderr if quiet else None)
        except OSError as error:
            raise GraftError(f"cannot run {command[0]}: {error.strerror}") from None
        previous = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        try:
            child.wait()
        except KeyboardInterrupt:
            child.wait()  # The terminal has interrupted it too.
        finally:
            signal.signal(signal.SIGTERM, previous)
        if child.returncode == 0 and not ledger.with_name(LOADED).exists():
            raise GraftError(
                "nothing was recorded, as the recorder never loaded: the command must import "
                "Triton, in a Python that has triton-graft-tools and inherits this environment"
            )
        notes = [json.loads(path.read_text()) for path in Path(folder).glob("[!.]*")]
        return child.returncode, notes


def _merge(trace: Trace, others: Sequence[Trace]) -> None:
    # In this order a record never precedes what it refers to.
    for kind in KINDS:
        for other in others:
            for name in other.names(kind):
                if not trace.path(kind, name).exists():
                    write_whole(trace.path(kind, name), other.path(kind, name).read_bytes())


def _unmake(trace: Trace, keep_folder: bool) -> None:
    for kind in KINDS:
        (trace.folder / kind).rmdir()
    (trace.folder / "trace.json").unlink()
    if not keep_folder:
        trace.folder.rmdir()


@_cli.command
def main(argv: list[str]) -> int:
    """Record each distinct kernel launch of a program in a trace."""
    parser = _cli.parser(
        "record", main, "graft record -o TRACE [OPTIONS] (-- COMMAND | --merge TRACE...)"
    )
    parser.add_argument("-o", "--output", required=True, metavar="TRACE", help="made, or added to")
    parser.add_argument(
        "--budget", type=_size, default="2G", metavar="SIZE", help="the trace's largest size (2G)"
    )
    parser.add_argument(
        "--per-kernel",
        type=_cli.positive,
        default=32,
        metavar="N",
        help="the most launches to keep of one configuration in one process (32)",
    )
    parser.add_argument("--merge", nargs="+", default=[], metavar="TRACE", help="add these traces")
    options, command = _cli.parse_with_command(parser, argv)
    if not command and not options.merge:
        parser.error("give a command after --, or --merge")
    if command and not shutil.which(command[0]):
        raise GraftError(f"cannot run {command[0]}: there is no such program")
    others = [Trace(each) for each in options.merge]
    was_folder, was_trace = (Path(options.output, each).exists() for each in ("", "trace.json"))
    trace = Trace.create(options.output)
    _merge(trace, others)
    status, notes = 0, list[Record]()
    if command:
        try:
            status, notes = record(trace, command, options.budget, options.per_kernel, options.json)
        except GraftError:
            if not was_trace and not any(map(trace.names, KINDS)):
                _unmake(trace, keep_folder=was_folder)
            raise
    report = {
        "trace": str(trace.folder),
        "exit_status": status,
        "kernels": len(trace.names("kernels")),
        "launches": len(trace.names("launches")),
        "bytes": trace.size(),
        "omitted": _cli.omissions([trace]) + notes,
    }
    if options.json:
        return _cli.print_json("record", report, failed=status != 0)
    lines = [
        f"graft record: {_cli.count(report['kernels'], 'kernel')} and "
        f"{_cli.count(report['launches'], 'launch')} in {options.output} "
        f"({trace.size() / 2**20:.1f} MiB)",
        *_cli.describe_omissions(report["omitted"]),
    ]
    if not report["kernels"]:
        lines.append("no kernel was compiled for a GPU or launched; interpreted ones do not count")
    if status:
        lines.append(f"the command failed, with status {status}")
    print("\n".join(lines), file=sys.stderr)
    return int(status != 0)
