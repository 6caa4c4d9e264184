"""Runs a function that launches kernels on NumPy arrays, on each kind of device."""

import contextlib
import os
from unittest import mock

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

import triton_graft
import triton_graft_cpu

HOPPER = GPUTarget("cuda", 90, 32)


class Pretended:
    """Enough of a driver to compile for a GPU that is not there."""

    def __init__(self, target):
        self.get_current_target = lambda: target
        self.get_current_device = lambda: str(target)
        self.get_current_stream = lambda device: 0


class Argument:
    """What Triton's own back ends ask of a tensor."""

    def __init__(self, array):
        self.shape, self.dtype = array.shape, array.dtype

    def data_ptr(self):
        return 0


@contextlib.contextmanager
def only_compiling(target=HOPPER):
    """Gives a list of the kernels that would have been launched."""
    compiled = []

    def run(kernel, *args, **options):
        compiled.append(stock(kernel, *args, **options | {"warmup": True}))
        return compiled[-1]

    with triton_graft.disabled("cpu"):
        stock = triton.JITFunction.run
        triton.runtime.driver.set_active(Pretended(target))
        try:
            with mock.patch.object(triton.JITFunction, "run", run):
                yield compiled
        finally:
            triton.runtime.driver.reset_active()


def compile_for_gpu(function, *arrays, target=HOPPER):
    """The last kernel that `function` launches, as ptxas has assembled it."""
    with only_compiling(target) as compiled:
        function(*map(Argument, arrays))
    return compiled[-1]


class Cpu:
    """Runs in checked mode. It compiles for a GPU too, so that CI covers that as far as it can."""

    is_gpu = False
    #: Enough programs for a race to show.
    crowd = 2

    def run(self, function, *arrays):
        assert compile_for_gpu(function, *arrays).asm["cubin"]
        with triton_graft_cpu.active(), mock.patch.dict(os.environ, GRAFT_CPU_CHECK="1"):
            return function(*arrays)


class Gpu:
    is_gpu = True
    crowd = 264

    def run(self, function, *arrays):
        import torch

        def upload(array):
            raw = torch.from_numpy(array.view(np.uint8)).cuda()
            return raw.view(getattr(torch, array.dtype.name))

        def allocate(size, alignment, stream):
            return torch.empty(size, dtype=torch.int8, device="cuda")

        tensors = list(map(upload, arrays))
        with triton_graft.disabled("cpu"):
            triton.set_allocator(allocate)
            result = function(*tensors)
        for array, tensor in zip(arrays, tensors):
            array.view(np.uint8)[...] = tensor.view(torch.uint8).cpu().numpy()
        return result


def random(*shape, dtype=np.float16, most=3, seed=0):
    """Whole numbers. Products and sums of the smallest are exact in every type."""
    return np.random.default_rng([seed, *shape]).integers(-most, most + 1, shape).astype(dtype)
