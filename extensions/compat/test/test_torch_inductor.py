import subprocess
import sys
from subprocess import PIPE

PROGRAM = """
import inspect, sys, torch, triton
from triton.backends.compiler import GPUTarget
if sys.argv[1] == "on":
    import triton_graft_compat
    from triton.tools.experimental_descriptor import create_2d_tma_descriptor
from torch.utils import _triton
from torch._inductor import utils
from torch._inductor.runtime import triton_compat

_triton._device_supports_tensor_descriptor = _triton._device_supports_tma = lambda: True
print(triton.compiler.make_backend(GPUTarget("cuda", 90, 32)).hash())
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


def test_inductor_generates_the_same_source(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    script = tmp_path / "generate.py"
    script.write_text(GENERATING)
    on, off = (subprocess.check_output([sys.executable, script, it]) for it in ("on", "off"))
    assert on == off and b"@triton.jit" in on
