import contextlib
import io
import json
import sys
import textwrap
from pathlib import Path

import pytest

from triton_graft._cli import main

PROGRAMS = Path(__file__).with_name("programs")
collect_ignore = ["frozen", "programs"]


@pytest.fixture(scope="session", autouse=True)
def private_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def graft():
    """Runs a command with --json, and gives its exit status and its report."""

    def run(command, *arguments):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            status = main([command, "--json", *map(str, arguments)])
        return status, json.loads(output.getvalue() or "null")

    return run


@pytest.fixture(scope="session")
def record(graft, tmp_path_factory):
    """Records one of the programs, or a program's text. Gives the trace and the report."""

    def run(program, *options):
        folder = tmp_path_factory.mktemp("recording")
        path = PROGRAMS / program if program.endswith(".py") else folder / "program.py"
        if not program.endswith(".py"):
            path.write_text(textwrap.dedent(program))
        report = graft("record", "-o", folder / "trace", *options, "--", sys.executable, path)[1]
        return folder / "trace", report

    return run


@pytest.fixture(scope="session")
def assorted(record):
    trace, report = record("assorted.py")
    assert (report["exit_status"], report["omitted"]) == (0, [])
    return trace
