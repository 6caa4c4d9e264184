"""What the commands leave behind, and what they take."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from triton_graft_tools import _cli, _runs
from triton_graft_tools._portable.trace import Trace


def test_old_runs_are_forgotten_but_not_one_under_way(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with _runs.folder_for("under way") as live:
        os.utime(live, (0, 0))
        for number in range(_runs.MOST_KEPT + 5):
            with _runs.folder_for(number) as last:
                os.utime(last, (number + 1, number + 1))
        assert live.exists() and last.exists() and live.stat().st_mode & 0o077 == 0
        assert len(list(live.parent.iterdir())) == _runs.MOST_KEPT + 1


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_command_that_is_ended_leaves_no_temporary_files(assorted, tmp_path, ending):
    trace, scratch = Trace(shutil.copytree(assorted, tmp_path / "trace")), tmp_path / "scratch"
    scratch.mkdir()
    for kernel in trace.records("kernels"):
        # Each task leaves a file, and waits until the command has been ended.
        wait = f"open({str(tmp_path / 'pipe')!r}).read()"
        kernel["constants"][0][1] = f"__import__('tempfile').mkstemp(), {wait}"
        trace.path("kernels", kernel["id"]).write_text(json.dumps(kernel))
    os.mkfifo(tmp_path / "pipe")
    command = [sys.executable, "-m", "triton_graft", "check", trace.folder, "--no-gpu", "-j1"]
    child = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)})
    with (tmp_path / "pipe").open("w"):
        assert list(scratch.iterdir())
        child.send_signal(ending)
        assert child.wait() != 0
    for _ in range(600):
        if not list(scratch.iterdir()):
            break
        time.sleep(0.1)
    assert list(scratch.iterdir()) == []


def test_the_default_number_of_jobs_obeys_a_quota(monkeypatch):
    monkeypatch.setattr("triton_graft.system.cpu_quota", lambda: 1)
    assert _cli.jobs(argparse.Namespace(jobs=None)) == 1
