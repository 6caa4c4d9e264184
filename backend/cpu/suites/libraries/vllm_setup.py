"""vLLM imports its CUDA extension, and asks NVIDIA's management library for its platform."""

import sys

sys.modules["vllm._C_stable_libtorch"] = type(sys)("vllm._C_stable_libtorch")
__import__("vllm.platforms").platforms.builtin_platform_plugins["cuda"] = lambda: (
    "vllm.platforms.cuda.CudaPlatform"
)
