import subprocess
import sys

import pytest

COMPILED = """
    import torch, torch._inductor.config
    device = {device!r}
    if device == "cpu":
        import triton_graft_cpu
        torch._inductor.config.cpu_backend = "triton"
    x = torch.randn(16, 100, device=device)
    torch.compile(lambda x: (x.T.sigmoid() * 2).softmax(0))(x)
"""
MISCOMPILED = """
    import torch, triton, triton.language as tl

    @triton.jit
    def doubling(rows, steps):
        i = tl.arange(0, 512)
        for t in tl.range(steps, num_stages=3):
            tl.store(rows + (t + 1) * 512 + i, tl.load(rows + t * 512 + i) * 2)

    doubling[(1,)](torch.ones(9, 512, dtype=torch.int32, device="cuda"), 8)
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_inductors_kernels_replay_without_inductor(record, graft, device):
    trace, report = record(COMPILED.format(device=device))
    assert (report["exit_status"], report["omitted"]) == (0, [])
    assert not any("import torch" in path.read_text() for path in (trace / "sources").iterdir())
    status, checked = graft("check", trace)
    assert status == 0 and checked["right"] == report["launches"] > 0


@pytest.mark.gpu
def test_a_miscompile_is_blamed_on_its_pass_and_reduced(record, graft, tmp_path):
    trace, _ = record(MISCOMPILED)
    finding = graft("check", trace, "-j4")[1]["findings"][0]
    assert finding["culprit"] == "ttgpuir.pipeline"
    report = graft("reduce", trace, "-o", tmp_path / "small.py", "-j4", "--time-limit", "5")[1]
    assert report["ops_after"] < report["ops_before"]
    result = subprocess.run([sys.executable, tmp_path / "small.py"], capture_output=True, text=True)
    assert "WRONG" in result.stdout
