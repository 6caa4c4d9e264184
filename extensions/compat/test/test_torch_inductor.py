import re
import subprocess
import sys
from subprocess import PIPE

import pytest
import triton.language as tl

PROGRAM = """
import inspect, sys, torch, triton
if sys.argv[1] == "on":
    import triton_graft_compat
    from triton.tools.experimental_descriptor import create_2d_tma_descriptor
from torch.utils import _triton
from torch._inductor import utils
from torch._inductor.runtime import triton_compat

_triton._device_supports_tensor_descriptor = _triton._device_supports_tma = lambda: True
print(triton_compat.HAS_WARP_SPEC, utils.get_triton_attrs_descriptor_version())
probes = {name: it for name, it in vars(_triton).items() if name.startswith("has_triton_")}
print([(name, it()) for name, it in probes.items() if not inspect.signature(it).parameters])
"""


def test_inductor_sees_the_same_triton(tmp_path):
    script = tmp_path / "probe.py"
    script.write_text(PROGRAM)
    runs = [subprocess.Popen([sys.executable, script, it], stdout=PIPE) for it in ("on", "off")]
    on, off = (run.communicate()[0] for run in runs)
    assert on == off
    assert b"('has_triton_experimental_host_tma', False)" in on


GENERATING = """
import sys, torch, triton_graft_cpu
if sys.argv[1] == "on":
    import triton_graft_compat
from torch._inductor.utils import run_and_get_code

options = {"cpu_backend": "triton", "compile_threads": 1, "fx_graph_cache": False}
model = torch.compile(lambda x: (x.t().tanh() + 1).softmax(0), options=options)
print(*run_and_get_code(model, torch.randn(48, 40))[1])
"""


USERS_KERNEL = """
import torch, triton, triton.language as tl, triton_graft, triton_graft_cpu, triton_graft_compat

@triton.jit
def running_sum(x, out):
    lane = tl.arange(0, 512)
    tl.store(out + lane, tl.cumsum(tl.load(x + lane)))

@torch.compile(options={"cpu_backend": "triton", "compile_threads": 1})
def total(x):
    out = torch.empty(512)
    running_sum[(1,)](x, out)
    return out[-1]

x = torch.full([512], 1.0078125, dtype=torch.bfloat16)
x[0] = 0.5
with triton_graft.disabled("compat"):
    before = total(x).item()
print(before, total(x).item())
"""


@pytest.mark.only_if(hasattr(tl, "atomic_load"), reason="this Triton sums bf16 in fp32")
def test_a_compiled_graph_gets_the_old_meaning_too(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    script = tmp_path / "user.py"
    script.write_text(USERS_KERNEL)
    stock, kept = map(float, subprocess.check_output([sys.executable, script]).split())
    assert kept == 0.5 + 511 * 1.0078125 != stock


def test_inductor_generates_the_same_source(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    script = tmp_path / "generate.py"
    script.write_text(GENERATING)
    on, off = (subprocess.check_output([sys.executable, script, it]) for it in ("on", "off"))
    # The extensions that are on are part of the back end's hash.
    on, off = (re.sub(rb"(/\w\w/|'\w\w', ')?\w{40,}", b"", it) for it in (on, off))
    assert on == off and b"@triton.jit" in on
