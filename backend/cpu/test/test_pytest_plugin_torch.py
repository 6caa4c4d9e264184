"""Runs a small suite written for a GPU through the plugin."""

import re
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


COMPILED = """
import pytest, torch, triton, triton.language as tl

@triton.autotune([triton.Config({}, num_warps=warps) for warps in (32, 4)], [])
@triton.jit
def double(x, out):
    tl.store(out + tl.arange(0, 8), 2 * tl.load(x + tl.arange(0, 8)))

def doubled(x):
    double[(1,)](x, out := torch.empty_like(x))
    return out

@triton.jit
def helper(x):
    return x + 1

@triton.jit
def traced(x, n):
    if n > 5:
        tl.store(x, 0)  # not reached
    tl.store(x + 1, helper(n))

@triton.jit
def describe(x):
    tl.make_tensor_descriptor(x, [64], [1], [64]).store([0], tl.zeros([64], tl.float32))

class InBackward(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())
    backward = staticmethod(lambda context, gradient: doubled(gradient.contiguous()))

def test_card():
    assert torch.cuda.get_device_capability() == (9, 0)
    with pytest.raises(Exception, match="cuda:90: there is no option waves_per_eu"):
        double.fn[(1,)](x := torch.ones(8, device="cuda"), x, waves_per_eu=2)
    with pytest.raises(Exception, match="cuda:90: it needs scratch memory"):
        describe[(1,)](torch.ones(64, device="cuda"))

def test_backward():
    InBackward.apply(torch.ones(8, device="cuda", requires_grad=True)).sum().backward()

def test_inductor():
    def function(x):
        traced[(1,)](x, 2)
        return doubled(x) + 1
    assert torch.compile(function)(torch.ones(8, device="cuda")).sum() == 28
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    describe[(1,)](torch.ones(64, device="cuda"))
"""


def test_cards_counts_and_coverage_under_torch_compile_and_in_backward(tmp_path):
    (tmp_path / "test_it.py").write_text(COMPILED)
    coverage = "--cov=.", "--cov-report=term-missing"
    output = run(tmp_path, "", "test_it.py", "--graft-target=cuda:90,hip:gfx942", *coverage)
    assert "= 3 passed" in output, output
    assert "1 of 3 passing tests launched no kernel" in output
    assert "  test_it.py::test_card\n" in output
    # The other missing lines are those of the Python that was traced.
    missing = COMPILED[: COMPILED.index("# not reached")].count("\n") + 1
    assert re.search(rf"^test_it.py .*% +{missing}, \d+-\d+$", output, re.M), output
