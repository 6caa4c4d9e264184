"""The fp8 erratum, on kernels that torch.compile wrote."""

import torch
import triton
from cases import HOPPER, RELEASE
from triton.backends.compiler import GPUTarget

import triton_graft
import triton_graft_cpu


def quantize_both_ways(x, scale):
    rows = x.float() * scale / x.abs().amax(1, keepdim=True)
    narrow = rows.clamp(-448, 448).to(torch.float8_e4m3fn)
    return narrow, narrow.t().contiguous()


def test_inductors_quantizing_kernels_are_cured(monkeypatch):
    sources, compile = [], triton.compile

    def record(source, *args, **kwargs):
        sources.append(source)
        return compile(source, *args, **kwargs)

    monkeypatch.setattr(triton, "compile", record)
    settings = {"cpu_backend": "triton", "compile_threads": 1}
    with triton_graft_cpu.active(), torch._inductor.config.patch(settings):
        torch.compile(quantize_both_ways)(torch.randn(16, 768).bfloat16(), torch.tensor(500.0))
    monkeypatch.undo()

    # From Triton 3.9, only older GPUs get a ptxas that has the fault.
    target = HOPPER if RELEASE < (3, 9) else GPUTarget("cuda", 89, 32)
    with triton_graft.disabled("errata"):
        stock = [(each, compile(each, target).asm["ptx"]) for each in sources]
    affected = [each for each, ptx in stock if ".NaN" in ptx and "satfinite.e4m3" in ptx]
    assert affected
    for source in affected:
        assert ".NaN" not in compile(source, target).asm["ptx"]
