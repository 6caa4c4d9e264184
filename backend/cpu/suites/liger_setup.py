"""On a device that Liger does not know, its tests skip bf16 and its DyT kernel finds no grid."""

import liger_kernel.ops.dyt
import test.utils

test.utils.supports_bfloat16 = lambda: True
liger_kernel.ops.dyt.infer_device = lambda: "cuda"
