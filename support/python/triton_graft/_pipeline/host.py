"""Runs graft-opt, or another tool built on the SDK, and reads its report."""

import contextlib
import dataclasses
import json
import linecache
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .._errors import CompileError, GraftError
from .._model import diagnostics
from .._model.diagnostics import Diagnostic
from .._paths import HOST

_RECORD = re.compile(r"\ngraft-report: (.*)\n")
_FIRST_LOCATION = re.compile(r'loc\("([^"]+)":(\d+)')
_SHOWN_STDERR = 3000
_SAVED, _MOST_SAVED = "graft-failure-", 10
#: Seconds. `poll` takes milliseconds in 32 bits.
_LONGEST_WAIT = 2**31 // 1000

Command = Sequence[str | os.PathLike[str]]


def host_command(plugins: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [str(HOST), "--from-triton", *(f"--load={os.fspath(path)}" for path in plugins)]


def kernel_line(ir: str) -> tuple[str, int]:
    match = _FIRST_LOCATION.search(ir)
    if match is None:
        return "<unknown>", 0
    # MLIR writes each byte outside ASCII as a backslash and two hex digits.
    name = re.sub(rb"\\([0-9A-F]{2})", lambda hit: bytes([int(hit[1], 16)]), match[1].encode())
    return os.fsdecode(name), int(match[2])


def time_limit() -> float | None:
    """The seconds that `GRAFT_TIMEOUT` allows, or None for no limit."""
    text = os.environ.get("GRAFT_TIMEOUT") or "120"
    with contextlib.suppress(ValueError):
        if (seconds := float(text)) > 0:
            return seconds if seconds < _LONGEST_WAIT else None
    raise GraftError(f"GRAFT_TIMEOUT is {text!r}; it must be a positive number of seconds, or inf")


def _save_input(ir: str) -> str:
    """Keeps a failed call's input for the user, in place of the oldest such file."""
    with tempfile.NamedTemporaryFile("wb", prefix=_SAVED, suffix=".mlir", delete=False) as file:
        file.write(ir.encode())
    ours = []
    for path in Path(file.name).parent.glob(f"{_SAVED}*.mlir"):
        with contextlib.suppress(FileNotFoundError):
            if (status := path.lstat()).st_uid == os.getuid() and str(path) != file.name:
                ours.append((status.st_mtime_ns, path))
    for _, path in sorted(ours, reverse=True)[_MOST_SAVED - 1 :]:
        path.unlink(missing_ok=True)
    return file.name


@dataclasses.dataclass
class Run:
    """One call of a tool. `owners` names the extension of each step: input and output, then each
    plugin that it loads, then each pass."""

    command: Command
    ir: str
    owners: Sequence[str]
    kernel: str
    #: The extension whose step ran last.
    blamed: str | None = None
    #: The last extension whose step changed the IR.
    changed_by: str | None = None
    output: str = ""
    messages: list[Diagnostic] = dataclasses.field(default_factory=list)
    data: list[tuple[str, str, Any]] = dataclasses.field(default_factory=list)
    #: The launch facts that were read, each by its parameter's number and its name.
    facts_read: list[tuple[int, str]] = dataclasses.field(default_factory=list)
    #: The arguments that were added to the kernel: by which extension, the name and the type.
    hidden_arguments: list[tuple[str | None, str, str]] = dataclasses.field(default_factory=list)

    def execute(self) -> "Run":
        limit = time_limit()
        environment = {**os.environ, "GRAFT_REPORT_JSON": "1", "LLVM_DISABLE_SYMBOLIZATION": "1"}
        try:
            process = subprocess.run(
                self.command,
                input=self.ir.encode(),
                capture_output=True,
                env=environment,
                timeout=limit,
            )
        except subprocess.TimeoutExpired as expired:
            self._read_report(expired.stderr or b"")
            raise self.error(f"it ran past the limit of {limit:g} s (GRAFT_TIMEOUT)") from None
        other_text = self._read_report(process.stderr)
        if process.returncode < 0:
            crash = signal.Signals(-process.returncode).name
            raise self.error(f"it crashed with {crash}\n{other_text[:_SHOWN_STDERR]}")
        if process.returncode:
            raise self.error(other_text[:_SHOWN_STDERR])
        if sys.stderr is not None:
            sys.stderr.write(other_text)
        self.output = process.stdout.decode()
        return self

    def _read_report(self, stderr: bytes) -> str:
        text = stderr.decode(errors="replace")
        for record in map(json.loads, _RECORD.findall(text)):
            owner = self.blamed or "graft"
            if "step" in record:
                self.blamed = self.owners[record["step"]] or None
            elif "changed" in record:
                self.changed_by = self.blamed or self.changed_by
            elif "fact" in record:
                self.facts_read.append((record["parameter"], record["fact"]))
            elif "hidden" in record:
                self.hidden_arguments.append((self.blamed, record["hidden"], record["type"]))
            elif "key" in record:
                self.data.append((owner, record["key"], record["value"]))
            else:
                file, line = diagnostics.users_line(record.pop("where")) or kernel_line(self.ir)
                self.messages.append({**record, "extension": owner, "file": file, "line": line})  # type: ignore[typeddict-item]
        return _RECORD.sub("", text)

    def error(self, reason: str) -> CompileError:
        errors = [each for each in self.messages if each["severity"] == "error"]
        file, line = (errors[0]["file"], errors[0]["line"]) if errors else kernel_line(self.ir)
        reasons = [each["message"] for each in errors] + [reason.strip()]
        command = f"{shlex.join(map(str, self.command))} < {shlex.quote(_save_input(self.ir))}"
        culprit = f"the extension {self.blamed!r}" if self.blamed else "Graft"
        lines = [
            f"{file}:{line}: {culprit} failed on {self.kernel}: "
            + ("\n".join(filter(None, reasons)) or "it gave no reason"),
            linecache.getline(file, line).rstrip(),
            f"To reproduce: {command}",
        ]
        return CompileError("\n".join(filter(None, lines)), self.blamed, file, line, command)

    def deliver(self, metadata: dict[str, Any] | None) -> None:
        for diagnostic in self.messages:
            if metadata is None:
                diagnostics.show(diagnostic)
            else:
                diagnostics.store(metadata, diagnostic)
        if metadata is not None:
            for extension, key, value in self.data:
                diagnostics.stored_data(metadata, extension)[key] = value


def run_tool(
    command: Command,
    ir: str,
    *,
    extension: str,
    kernel: str = "a kernel",
    metadata: dict[str, Any] | None = None,
) -> str:
    """Runs a tool with `ir` on its standard input, and returns its output.

    A failure, crash or hang is a CompileError. Warnings and remarks are shown at once, or, given
    a compilation's `metadata`, kept there with any published data and shown as the kernel loads.
    """
    run = Run(command, ir, [extension], kernel, blamed=extension).execute()
    run.deliver(metadata)
    return run.output
