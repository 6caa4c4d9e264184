"""vLLM imports its CUDA extensions, and asks NVIDIA's management library for its platform."""

# fmt: off
# ruff: noqa: E401, E501, I001
import pkgutil, sys
sys.modules |= {it: type(sys)(it) for it in ("vllm._C_stable_libtorch", "vllm.vllm_flash_attn._vllm_fa2_C")}
pkgutil.resolve_name("vllm.platforms").builtin_platform_plugins["cuda"] = lambda: "vllm.platforms.cuda.CudaPlatform"
