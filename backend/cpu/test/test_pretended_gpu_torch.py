"""The pretended GPU, from each of its switches."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

REDIRECT = ["-p", "triton_graft_cpu.pytest_plugin", "--graft-redirect-cuda"]
GRAFT_RUN = ["-m", "triton_graft", "run", "--redirect-cuda"]


def python(folder, *arguments, **variables):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    "options", [REDIRECT, pytest.param([], marks=pytest.mark.gpu)], ids=["pretended", "real"]
)
def test_cuda_programs_behave_alike(tmp_path, options):
    for name in ("cuda_moves.py", "cuda_programs.py"):
        (tmp_path / f"test_{name}").write_text(Path(__file__).with_name(name).read_text())
    status, output = python(tmp_path, "-m", "pytest", "-q", *options)
    assert status == 0, output


SCRIPT = """
import subprocess, sys
if sys.argv[1:]:
    import triton
import torch

assert torch.cuda.is_available()
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def double(x):
    tl.store(x, tl.load(x) * 2)

x = torch.ones(1, device="cuda")
kernel = double[(1,)](x)
double[(1,)](torch.ones(1))
assert (x + torch.ones(2)).is_cuda
target = triton.runtime.driver.active.get_current_target()
assert target == GPUTarget("cuda", 90, 32) and kernel.metadata.target.backend == "cpu"
print(x, torch.cuda.get_device_capability(), flush=True)
if sys.argv[1:]:
    source = triton.compiler.ASTSource(double, {"x": "*fp32"})
    assert "loops" in triton.compile(source).asm and "loops" in triton.compile(source, target).asm
    assert "ptx" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm
else:
    subprocess.run([sys.executable, __file__, "child"], check=True)
"""


ONLY_HERE = """
import pytest, torch, triton_graft_cpu

torch.manual_seed(7)
triton_graft_cpu.redirect_cuda()
assert torch.cuda.initial_seed() == 7
with pytest.warns(UserWarning, match="A real GPU refuses this"):
    assert (torch.ones(1) * torch.ones(1, device="cuda")).is_cpu
with pytest.raises(NotImplementedError, match="only for a real one|CUDA"):
    torch.cudnn_affine_grid_generator(torch.ones(1, 2, 3, device="cuda"), 1, 1, 1, 1)
with pytest.raises(RuntimeError, match="not permitted when stream is capturing"):
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        torch.ones(1, device="cuda").item()
with pytest.raises(torch.OutOfMemoryError, match="pretended GPU has 0.25 GiB"):
    torch.ones(2**14, 1, device="cuda") * torch.ones(2**14, device="cuda")
for _ in range(3):
    cycle = []
    cycle += [cycle, torch.empty(2**25 + 1, device="cuda")]
for device in ("cpu", "cuda"):
    x = torch.randn(64, 512, device=device).half()
    assert torch.equal(x @ x.T, (x.float() @ x.float().T).half())
"""


def test_a_program_may_ask_for_it_after_importing_pytorch(tmp_path):
    status, output = python(tmp_path, "-c", ONLY_HERE, GRAFT_CUDA_MEMORY="0.25")
    assert status == 0, output


def test_a_script_and_its_child_in_either_order_of_imports(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    variables = {"GRAFT_CUDA_CAPABILITY": "9.0", "GRAFT_CUDA_ALLOW_HOST": "1"}
    status, output = python(tmp_path, *GRAFT_RUN, "script.py", **variables)
    assert (status, output.count("tensor([2.], device='cuda:0') (9, 0)")) == (0, 2), output


@pytest.mark.parametrize(
    "variables, message",
    [
        ({"CXX": "no-such-compiler"}, "needs a C++20 compiler"),
        ({"CXX": "false"}, "false cannot compile the pretended GPU"),
        ({"GRAFT_CUDA_CAPABILITY": "sm_80"}, "GRAFT_CUDA_CAPABILITY is 'sm_80'; choose from 70"),
    ],
)
def test_what_is_missing_is_named(tmp_path, variables, message):
    command = [*GRAFT_RUN, "--", "-c", "import torch"]
    status, output = python(tmp_path, *command, XDG_CACHE_HOME=str(tmp_path), **variables)
    assert status and message in output
