"""Each test has an empty cache, and unless it needs a real GPU, an imitation one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import imitation
import pytest

import triton_graft_verify


@pytest.fixture(autouse=True)
def fresh_state(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "state"))
    imitation.install()
    imitation.launches.clear()
    yield
    triton_graft_verify._verdicts._reached.clear()


@pytest.fixture
def verdict():
    """That of the only kernel which the test has launched."""

    def only():
        (found,) = triton_graft_verify.verdicts()
        return found

    return only


@pytest.fixture
def python(tmp_path):
    """Runs a program, which must succeed, with these extensions."""

    def run(text, extensions, **variables):
        (script := tmp_path / "program.py").write_text(textwrap.dedent(text))
        paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        variables |= {"GRAFT_EXTENSIONS": extensions, "PYTHONPATH": os.pathsep.join(paths)}
        done = subprocess.run(
            [sys.executable, script],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
