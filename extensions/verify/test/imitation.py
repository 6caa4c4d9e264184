"""An imitation GPU. Kernels compile for sm_90, and then a function of NumPy's stands for each."""

import collections
import types
from pathlib import Path

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.cache import get_cache_manager

#: By the kernel's name: `behaviour(build, *arguments)` does what a launch would.
behaviours = {}
launches = collections.Counter()


class Array(np.ndarray):
    def data_ptr(self):
        return self.ctypes.data


def put(array):
    return np.array(array).view(Array)


def stands_for(kernel):
    return lambda behaviour: behaviours.__setitem__(kernel.fn.__name__, behaviour)


class Driver:
    """What Triton asks of one. It is its own `utils`."""

    utils = property(lambda self: self)

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device=None):
        return 0

    def get_device_properties(self, device):
        return {"max_shared_mem": 227 * 1024}

    def get_benchmarker(self):
        def benchmark(call, quantiles=None, **_):
            call()
            return [1.0] * len(quantiles)

        return benchmark

    def load_binary(self, name, binary, shared, device):
        names = triton.compiler.CompiledKernel._init_handles.__code__.co_names
        return (object(), 1, 32, 0, 1024)[: 4 + ("n_max_threads" in names)]

    def unload_module(self, module):
        pass

    def launcher_cls(self, source, metadata):
        files = get_cache_manager(metadata.hash)
        ptx, ttir = (
            Path(path).read_text() if (path := files.get_file(f"{metadata.name}.{it}")) else ""
            for it in ("ptx", "ttir")
        )

        def launch(*values):
            launches[metadata.name] += 1
            build = types.SimpleNamespace(grid=values[:3], ptx=ptx, ttir=ttir, metadata=metadata)
            arguments = (source.constants.get((i,), it) for i, it in enumerate(values[9:]))
            behaviours[metadata.name](build, *arguments)

        return launch


def install():
    triton.runtime.driver.set_active(Driver())


def forget(kernel):
    """As if the process had started again."""
    kernel.device_caches.clear()
