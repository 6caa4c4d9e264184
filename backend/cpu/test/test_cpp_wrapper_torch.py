"""Inductor's `cpp_wrapper`, and AOTInductor's packages."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from torch._inductor import config

import triton_graft_cpu

SETTINGS = {
    "cpu_backend": "triton",
    # Inductor's own tests of the compiler, and its headers, take longer than all the rest.
    "cpp.vec_isa_ok": True,
    "aot_inductor.precompile_headers": False,
    "cpp_cache_precompile_headers": False,
}
LIBRARIES = "-Wl,--no-as-needed", "-ltorch", "-ltorch_cpu", "-lc10"


@triton.autotune([triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 256})], key=["n"])
@triton.jit
def scale(x, new, n, factor, one, nothing, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(new + i, tl.load(x + i, i < n) * factor + one, i < n)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.words, self.linear = torch.nn.Embedding(50, 32), torch.nn.Linear(32, 32)

    def forward(self, tokens):
        x = self.linear(self.words(tokens)).softmax(-1)
        y, n = torch.empty_like(x), x.numel()
        scale[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n, -2.5, 1, None)
        y = torch.cond(tokens[0, 0] > 24, torch.mul, torch.sub, (y, y.amax()))
        return y.transpose(0, 2).contiguous(), y.flatten().cumsum(0)


def sample(rows, first=0):
    tokens = torch.randint(50, (rows, 300), generator=torch.Generator().manual_seed(rows))
    tokens[0, 0] = first
    return tokens


@torch.no_grad()
def expected(tokens):
    with torch.compiler.set_stance("force_eager"):
        return Model()(tokens)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """It has moved, and the caches that it was built in are gone."""
    built, kept = tmp_path_factory.mktemp("built"), tmp_path_factory.mktemp("kept")
    with pytest.MonkeyPatch.context() as patch, config.patch(SETTINGS):
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(built))
        patch.setenv("TRITON_CACHE_DIR", str(built))
        shapes = ({0: torch.export.Dim.DYNAMIC},)
        program = torch.export.export(Model(), (sample(4),), dynamic_shapes=shapes, strict=True)
        path = torch._inductor.aoti_compile_and_package(program, package_path=f"{built}/m.pt2")
    path = shutil.move(path, kept)
    shutil.rmtree(built)
    return path


WITHOUT_GRAFT = """
import sys
sys.modules.update(dict.fromkeys(["triton", "triton_graft", "triton_graft_cpu"]))
import torch
cases = torch.load(sys.argv[2])
for model in [torch._inductor.aoti_load_package(sys.argv[1]) for _ in range(2)]:
    for tokens, wanted in cases:
        torch.testing.assert_close(model(tokens), wanted, rtol=1e-4, atol=1e-5)
        try:
            model(tokens + 50)
        except RuntimeError:
            print("refused")
maps = open("/proc/self/maps").read().splitlines()
assert len({line.split()[4] for line in maps if "graft-cpu-runtime" in line}) == 1
"""


def test_a_package_needs_neither_graft_nor_triton(package, tmp_path):
    cases = [(tokens, expected(tokens)) for tokens in (sample(2), sample(37, first=49))]
    torch.save(cases, tmp_path / "cases")
    command = [sys.executable, "-c", WITHOUT_GRAFT, package, tmp_path / "cases"]
    environment = {**os.environ, "TORCHINDUCTOR_VEC_ISA_OK": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.stdout.split() == ["refused"] * 4 and not result.returncode, result.stderr
    assert "device assertion failed: index out of bounds" in result.stderr


def test_a_package_runs_without_python(package, tmp_path):
    home, runner = Path(torch.__file__).parent, tmp_path / "run_package"
    flags = ["-std=c++20", f"-I{home}/include", f"-L{home}/lib", f"-Wl,-rpath,{home}/lib"]
    source = Path(__file__).with_name("run_package.cpp")
    compiler = os.environ.get("CXX", "g++")
    subprocess.run([compiler, *flags, source, *LIBRARIES, "-o", runner], check=True)
    tokens = sample(9)
    command = [runner, package, *map(str, tokens.shape)]
    output = subprocess.check_output(command, input=tokens.numpy().tobytes(), env={})
    wanted = torch.cat([each.flatten() for each in expected(tokens)])
    results = torch.frombuffer(bytearray(output), dtype=torch.float32)
    torch.testing.assert_close(results, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.only_if(platform.machine() == "x86_64", reason="it names an x86 feature")
def test_a_package_for_another_processor_is_refused_as_it_loads(package, tmp_path, capfd):
    """Only the Bulldozer family has XOP."""
    with zipfile.ZipFile(package) as old, zipfile.ZipFile(tmp_path / "other.pt2", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b",x87,", b",xop,"))
    with config.patch(SETTINGS), pytest.raises(RuntimeError):
        torch._inductor.aoti_load_package(str(tmp_path / "other.pt2"))
    assert "this processor lacks xop, which the kernel" in capfd.readouterr().err


def test_cpp_wrapper(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    options = {**SETTINGS, "cpp_wrapper": True}
    model = torch.no_grad()(torch.compile(Model(), options=options, dynamic=True, fullgraph=True))
    for tokens in (sample(3), sample(11, first=49)):
        wanted, launches = expected(tokens), triton_graft_cpu.launch_count()
        torch.testing.assert_close(model(tokens), wanted, rtol=1e-4, atol=1e-5)
        assert triton_graft_cpu.launch_count() >= launches + 5
    with pytest.raises(RuntimeError, match=r"\.py:\d+: in triton_.* index out of bounds"):
        model(tokens + 50)
