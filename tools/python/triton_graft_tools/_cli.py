"""Options, exit statuses and output that the commands share."""

import argparse
import contextlib
import functools
import json
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from triton_graft import GraftError, system

from ._portable.trace import Record, Trace, TraceError, digest

Main = Callable[[list[str]], int]

_REPORT_VERSION = 1
_INTERRUPTED = 130
_MAX_LISTED = 5


@contextlib.contextmanager
def _endings_as_interrupts() -> Iterator[None]:
    """So that a cancelled job also stops its workers and removes its temporary files."""
    is_main = threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    taken = [each for each in endings if signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def command(main: Main) -> Main:
    """Makes trouble with files a clear error, and so exit status 2."""

    @functools.wraps(main)
    def guarded(argv: list[str]) -> int:
        try:
            with _endings_as_interrupts():
                return main(argv)
        except (TraceError, OSError) as error:
            raise GraftError(str(error)) from None
        except KeyboardInterrupt:
            print("\ngraft: interrupted; --resume keeps what was done", file=sys.stderr)
            return _INTERRUPTED

    return guarded


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N, with I from 1 to N")
    return int(match[1]), int(match[2])


def in_shard(name: str, shard: tuple[int, int]) -> bool:
    """Goes by the name alone, so that machines agree even if their traces differ."""
    return int(digest(name), 16) % shard[1] == shard[0] - 1


def parser(name: str, main: Main, usage: str | None = None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(prog=f"graft {name}", usage=usage, description=main.__doc__)
    result.add_argument("--json", action="store_true", help="print the report as JSON")
    return result


def add_runner_options(
    parser: argparse.ArgumentParser, timeout: int = 300, names_kernels: bool = True
) -> None:
    add = parser.add_argument_group("running").add_argument
    add("-j", "--jobs", type=positive, metavar="N", help="processes at once (one for each CPU)")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="do the Ith part of N, from 1")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--resume", action="store_true", help="keep the results of the last such run")
    parser.set_defaults(kernel=None)
    if names_kernels:
        add("--kernel", metavar="NAME", help="only kernels whose name or id holds this")
    add("--allow-unjudged", action="store_true", help="exit 0 even if a part was not judged")
    add(
        "--timeout",
        type=float,
        default=timeout,
        metavar="SECONDS",
        help=f"when one piece of work counts as hung ({timeout})",
    )


def jobs(options: argparse.Namespace) -> int:
    return int(options.jobs or system.usable_cpus())


def parse_with_command(
    parser: argparse.ArgumentParser, argv: list[str]
) -> tuple[argparse.Namespace, list[str]]:
    split = argv.index("--") if "--" in argv else len(argv)
    return parser.parse_args(argv[:split]), argv[split + 1 :]


def select(
    traces: Sequence[Trace], kind: str, options: argparse.Namespace, may_be_none: bool = False
) -> list[tuple[Trace, Record, Record]]:
    """This shard's kernels or launches, each once: its trace, itself and its kernel."""
    chosen: dict[str, tuple[Trace, Record, Record]] = {}
    matched = False
    if not any(trace.names("kernels") or trace.names("omitted") for trace in traces):
        raise GraftError(f"{traces[0].folder} holds no kernels, so there is nothing to examine")
    for trace in traces:
        kernels = {kernel["id"]: kernel for kernel in trace.records("kernels")}
        for source in {kernel["source"] for kernel in kernels.values()}:
            trace.source(source)
        for record in kernels.values() if kind == "kernels" else trace.records(kind):
            name = record["id" if kind == "kernels" else "kernel"]
            kernel = kernels.get(name) or trace.read("kernels", name)
            wanted = options.kernel or ""
            if wanted in kernel["name"] or name.startswith(wanted):
                matched = True
                if in_shard(name, options.shard):
                    chosen.setdefault(record["id"], (trace, record, kernel))
    if options.kernel and not matched and not may_be_none:
        raise GraftError(f"the trace has no {kind} that match {options.kernel!r}")
    return sorted(chosen.values(), key=lambda each: (each[2]["name"], each[2]["id"]))


def omissions(traces: Iterable[Trace]) -> list[Record]:
    notes = {(each["kernel"], each["reason"]) for t in traces for each in t.records("omitted")}
    return [{"kernel": kernel, "reason": reason} for kernel, reason in sorted(notes)]


def describe_omissions(notes: Any) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for note in notes:
        by_reason.setdefault(note["reason"], []).append(note["kernel"])
    return [f"left out of the trace, as {why}: {some(names)}" for why, names in by_reason.items()]


def count(number: Any, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("h") else "s")


def some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - _MAX_LISTED
    return ", ".join(distinct[:_MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def identify(kernel: Record) -> Record:
    """How a report names a kernel."""
    names = list(kernel["signature"])
    constants = {names[path[0]]: text for path, text in kernel["constants"] if len(path) == 1}
    tuning = ("num_warps", "num_stages", "num_ctas", "ctas_per_cga")
    options = {name: kernel["options"][name] for name in tuning if name in kernel["options"]}
    return {
        "kernel": kernel["name"],
        "kernel_id": kernel["id"],
        "file": kernel["file"],
        "line": kernel["line"],
        "configuration": {**constants, **options},
    }


def headline(entry: Record) -> str:
    shown = (f"{k}={v}" for k, v in entry["configuration"].items() if (k, v) != ("num_ctas", 1))
    settings = ", ".join(each for each in shown if len(each) < 40)
    return f"{entry['file']}:{entry['line']}: {entry['kernel']}({settings})"


def print_json(name: str, report: Record, failed: bool) -> int:
    print(json.dumps({"command": name, "version": _REPORT_VERSION, **report}, indent=1))
    return int(failed)


def harmless(text: str) -> str:
    """Messages come from kernels and tests, and must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "?", text)


def print_lines(lines: Iterable[str]) -> None:
    print(harmless("\n".join(lines)))
