"""Runs a small suite written for a GPU through the plugin."""

import subprocess
import sys

SUITE = """
import pytest, torch, triton, triton.language as tl

SMS = torch.cuda.get_device_properties(0).multi_processor_count

@triton.autotune([triton.Config({"VALUE": v}) for v in (0, 1, 2)], key=[])
@triton.jit
def kernel(out, VALUE: tl.constexpr):
    tl.static_assert(VALUE != 0)
    tl.atomic_add(out, VALUE)

def test_runs_once_with_the_first_configuration_that_compiles():
    out = torch.zeros(1, device="cuda").cuda().to("cuda:0")
    kernel[(SMS,)](out)
    torch.cuda.synchronize()
    assert out.item() == SMS

@pytest.mark.parametrize("n", [1, 2])
def test_ptx(n):
    assert n == 2
"""


def run(folder, exclusions, *options):
    (folder / "test_gpu.py").write_text(SUITE)
    (folder / "excluded.txt").write_text(exclusions)
    command = [sys.executable, "-m", "pytest", "-p", "triton_graft_cpu.pytest_plugin"]
    command += ["--graft-redirect-cuda", "--graft-exclude=excluded.txt", *options]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return result.stdout + result.stderr


def test_first_configuration_under_xdist(tmp_path):
    output = run(tmp_path, "test_gpu.py::test_ptx[1]  # reads PTX", "-n1")
    assert "2 passed, 1 skipped" in output and "1 reads PTX" in output


def test_every_configuration_meets_the_tests_own_assertions(tmp_path):
    output = run(tmp_path, "test_gpu.py::test_ptx  # reads PTX", "--graft-autotune=every")
    assert "1 failed, 2 skipped" in output and "kernel: VALUE: 2" in output


def test_a_suites_own_device_option_is_redirected(tmp_path):
    (tmp_path / "conftest.py").write_text(
        "def pytest_addoption(parser):\n    parser.addoption('--device', default='cuda')\n"
    )
    (tmp_path / "test_it.py").write_text(
        "import torch, triton\n"
        "def test_it(pytestconfig):\n"
        "    device, x = pytestconfig.getoption('--device'), torch.zeros(1)\n"
        "    y = x.to(device).add_(1)\n"
        "    assert (device, x.item()) == ('cuda', 0) and y.to(device) is y\n"
        "    assert triton.runtime.driver.active.get_current_target().backend == 'cpu'\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "triton_graft_cpu.pytest_plugin", "-n1"]
    assert "1 passed" in subprocess.run(command, cwd=tmp_path, capture_output=True).stdout.decode()
