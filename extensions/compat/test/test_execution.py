"""Repeats every test that takes `device` where kernels really run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["cpu", "interpreter", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_results(name):
    folder = Path(__file__).parent
    files = [
        folder / f"test_{it}.py"
        for it in ("block_pointers", "fix_block_pointers", "descriptors", "language")
    ]
    files.append(folder / "test_early_language.py")
    interpret = str(int(name == "interpreter"))
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *files],
        env={**os.environ, "COMPAT_TEST_DEVICE": name, "TRITON_INTERPRET": interpret},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
