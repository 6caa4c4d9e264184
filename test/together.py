"""Launches a tuned kernel on ragged rows, for test_standard.py: `FILE cpu` or `FILE stub`.

It imports no extension, and prints what each launch came to as JSON.
"""

import json
import struct
import sys
import tempfile

import numpy as np
import triton
import triton.language as tl

import triton_graft


@triton.autotune(
    [triton.Config({"BLOCK": 1024}), triton.Config({"BLOCK": 2048})],
    key=[],
    do_bench=lambda launch, quantiles: launch() or [1.0] * len(quantiles),
)
@triton.jit
def add_rows(X, Y, rows, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    if row < rows:
        for start in range(0, n, BLOCK):
            at = start + tl.arange(0, BLOCK)
            total = tl.load(X + row * n + at, at < n) + tl.load(Y + row * n + at, at < n)
            tl.store(Y + row * n + at, total, at < n)


#: Rows and columns. No pass has a use for the divisibility of the rows.
SHAPES = [(6, 3000), (7, 3000), (12, 3000), (6, 3001), (6, 3000)]


def on_cpu():
    for name in "align", "split":  # Otherwise they are for GPUs alone.
        sys.modules[f"triton_graft_{name}"].extension.configure(always=True)
    for rows, n in SHAPES:
        x, y = np.random.default_rng(n).random((2, rows * n), np.float32)
        x, y = x.copy(), y.copy()
        expected = x + y
        add_rows[(rows,)](x, y, rows, n)
        yield {"is_right": bool((y == expected).all())}


def on_stub(folder):
    from stub_gpu import DEVICE, StubGpu, Tensor

    gpu = StubGpu(folder)
    triton.runtime.driver.set_active(gpu.driver)
    for rows, n, size in [(*shape, 2**20) for shape in SHAPES] + [(2**20, 3000, 2**34)]:
        x, y = Tensor(DEVICE, size=size), Tensor(2 * DEVICE, size=size)
        # The stub has no memory for a trial to save, so the tuner only compiles.
        add_rows.warmup(x, y, rows, n, grid=(rows,)) if not gpu.launches else None
        kernel = add_rows.fn[(rows,)](x, y, rows, n, 1024)
        launch = gpu.launches[-1]
        yield {
            "is_right": b"".join(launch["bytes"][:4])
            == struct.pack("QQii", x.address, y.address, rows, n),
            "code": launch["code"],
            "is_wide": "ld.global.v4" in kernel.asm["ptx"],
            "is_widened": bool(triton_graft.kernel_data(kernel, "widen").get("widened")),
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        launches = list(on_cpu() if sys.argv[1] == "cpu" else on_stub(folder))
    repeated = sys.modules["triton_graft_launch"].count()
    print(json.dumps({"launches": launches, "repeated": repeated}))
