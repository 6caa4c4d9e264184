"""Gives each worker an imitation GPU: kernels compile for sm_90, and then run on the CPU.

A kernel whose PTX is pipelined goes wrong in the way that IMITATED_TROUBLE names.
"""

import os
import signal
import sys
import time

from triton_graft._import_hooks import when_imported

TARGET = {"backend": "cuda", "arch": 90, "warp_size": 32}
faults = []


def require_health():
    if faults:
        raise RuntimeError("CUDA error: misaligned address")


def misbehave():
    """For "wrong" it does nothing, which leaves the outputs unwritten."""
    trouble = os.environ["IMITATED_TROUBLE"]
    if trouble == "crash":
        os.abort()
    if trouble == "hang":
        # The timeout is brought forward, to save waiting for it.
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        time.sleep(600)
    if trouble == "memory":
        raise RuntimeError("CUDA error: out of memory")
    if trouble == "fault":
        faults.append(trouble)


def imitate():
    import triton
    from triton.backends.compiler import GPUTarget

    kernels = sys.modules["triton_graft_tools._portable.kernels"]
    from triton_graft_tools._portable import replay

    class Memory(replay.HostMemory):
        """As on a GPU, a fault shows at the next call, and at each one in that process after it."""

        def allocate(self, size):
            require_health()
            return super().allocate(size)

        def contents(self):
            require_health()
            return super().contents()

    def launcher(compiled, grid, stock=triton.compiler.CompiledKernel.__getitem__):
        if compiled.metadata.target.backend == "cpu":
            return stock(compiled, grid)
        if "cp.async" in compiled.asm["ptx"]:
            return lambda *arguments: misbehave()
        import triton_graft_cpu

        with triton_graft_cpu.active():
            return stock(triton.compile(compiled.src, target=GPUTarget("cpu", "", 32)), grid)

    describe = kernels.describe_environment
    kernels.describe_environment = lambda: {**describe(), "gpu": TARGET}
    triton.compiler.CompiledKernel.__getitem__, replay.DeviceMemory = launcher, Memory


when_imported("triton_graft_tools._portable.kernels", imitate)
