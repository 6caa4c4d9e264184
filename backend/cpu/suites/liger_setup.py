"""Liger's tests skip bf16, and its DyT kernel finds no grid, on any device that it does not know."""

import liger_kernel.ops.dyt
import test.utils

test.utils.supports_bfloat16 = lambda: True
liger_kernel.ops.dyt.infer_device = lambda: "cuda"
