"""The runner of TLX's tutorials, on small stand-ins for them."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.only_if(importlib.util.find_spec("torch"), reason="it needs PyTorch")

SCRIPT = Path(__file__).parents[1] / "suites/tutorials.py"
TUTORIAL = """
import time
import torch
import triton
import triton.language as tl
import triton.language.extra.tlx as tlx

@triton.autotune([triton.Config({"FAULT": each}) for each in FAULTS], key=[])
@triton.jit
def copy(X, Y, FAULT: tl.constexpr):
    buffer = tlx.local_alloc((4096,), tl.float16, 64 if FAULT == "large" else 1)[0]
    at = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    tlx.async_load(X + at, buffer)
    tlx.async_load_commit_group()
    if FAULT == "unawaited":
        tlx.local_store(tlx.local_alloc((4096,), tl.float16, 1)[0], tlx.local_load(buffer))
    tlx.async_load_wait_group(0)
    tl.store(Y + at, tlx.local_load(buffer) * (1.02 if FAULT == "wrong" else 1))

def matmul(a, b):
    if copy.configs[0].kwargs["FAULT"] == "hang":
        time.sleep(3600)
    product = (a.float() @ b.float()).half()
    copy[(product.numel() // 4096,)](product, result := torch.empty_like(product))
    return result
"""


def run(folder, faults, *options):
    (folder / "hopper-copy.py").write_text(TUTORIAL.replace("FAULTS", repr(faults)))
    command = [sys.executable, SCRIPT, folder, *options]
    process = subprocess.run(command, capture_output=True, text=True)
    return process.returncode, process.stdout + process.stderr


@pytest.mark.parametrize(
    "options, verb",
    [
        (["--cpu"], "right"),
        (["--compile"], "compiled"),
        pytest.param([], "right", marks=pytest.mark.gpu),
    ],
)
def test_a_good_tutorial(tmp_path, options, verb):
    status, output = run(tmp_path, ["", "large"], *options)
    assert status == 0, output
    assert f"ok     hopper-copy.py: 1 of 1 configurations {verb}, 1 more too large" in output


def test_each_configuration_is_judged_and_checked(tmp_path):
    status, output = run(tmp_path, ["", "wrong", "unawaited"], "--cpu")
    assert status == 1
    assert "FAILED hopper-copy.py: 1 of 3 configurations right" in output
    assert "failed: FAULT=wrong: wrong by 2.0e-02" in output
    assert "failed: FAULT=unawaited: triton_graft_cpu._errors.RaceError" in output


def test_a_hang_is_ended(tmp_path):
    status, output = run(tmp_path, ["hang"], "--compile", "--timeout", "1")
    assert status == 1
    assert "it ran past 1 s" in output


def test_a_folder_without_tutorials(tmp_path):
    status, output = run(tmp_path, [], "--only", "attention")
    assert status == 2
    assert "has no such hopper*.py" in output
