"""What torch.compile needs to know of this back end."""

import warnings
from collections.abc import Mapping
from typing import Any

from triton.backends.compiler import GPUTarget

import triton_graft.backend
from triton_graft.backend import InductorTarget, StoredKernel

from . import _embedding, _launcher
from ._compiler import CpuCompiler, host_processor


class CpuTarget(InductorTarget):
    def fingerprint(self) -> str:
        return CpuCompiler(GPUTarget("cpu", "", 32)).hash() + _embedding.headers()

    def thread_count(self) -> int:
        return _launcher.thread_count()

    def beats_mkl(self) -> bool:
        """MKL uses AVX-512 on Intel's processors alone. Only AMD's have SSE4a."""
        return {"+avx512f", "+sse4a"} <= set(host_processor()["features"].split(","))

    def stored_options(self) -> Mapping[str, Any]:
        if _launcher.check_requested():
            warnings.warn("kernels run unchecked under cpp_wrapper and AOTInductor", stacklevel=1)
        return {"cpu_check": False, "cpu_coverage": False}

    def embed(self, kernels: Mapping[str, StoredKernel], loader: str, is_packaged: bool) -> str:
        return _embedding.source_for(kernels, loader, is_packaged)


def fit_inductor(patch: triton_graft.Patch) -> None:
    triton_graft.backend.fit_inductor(patch, CpuTarget())
