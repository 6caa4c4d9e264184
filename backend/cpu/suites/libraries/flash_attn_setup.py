"""The package imports its CUDA extension, which its Triton kernels do not use."""

import sys

sys.modules["flash_attn_2_cuda"] = type(sys)("flash_attn_2_cuda")
