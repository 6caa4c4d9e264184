"""Kernel tests run twice: compiled for Hopper here, and executed by `test_execution.py`."""

import json
import os
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import triton
from triton.backends.compiler import GPUTarget

import triton_graft_compat
from triton_graft_compat._scan.command import main


class Pointer:
    def __init__(self, array):
        self.array, self.dtype = array, array.dtype

    def data_ptr(self):
        return self.array.ctypes.data


class Device:
    """Runs kernels on host memory."""

    executes = True

    def put(self, values):
        values = np.asarray(values)
        memory = np.zeros(values.nbytes + 128, np.uint8)
        start = -memory.ctypes.data % 128
        array = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
        array[...] = values
        return Pointer(array)

    def get(self, tensor):
        return tensor.array

    def expect(self, tensor, expected, tolerance=0):
        np.testing.assert_allclose(self.get(tensor), expected, rtol=tolerance, atol=tolerance)


class Gpu(Device):
    def put(self, values):
        import torch

        return torch.tensor(np.asarray(values), device="cuda")

    def get(self, tensor):
        return tensor.cpu().numpy()


class Compiler(Device):
    """A driver that compiles for Hopper, and calls the launch hooks but runs nothing."""

    executes = False
    utils = SimpleNamespace(
        get_device_properties=lambda device: {"max_shared_mem": 1 << 20},
        load_binary=lambda *args: (None, 1, 0, 0, 1024)[: 5 if hasattr(triton, "knobs") else 4],
    )

    def expect(self, tensor, expected, tolerance=0):
        assert self.launches and tensor.array.shape == np.shape(expected)

    launches = 0

    def launcher_cls(self, source, metadata):
        def launch(x, y, z, stream, function, packed, metadata, enter, leave, *arguments):
            self.launches += 1
            for hook in filter(None, (enter, leave)):
                hook(metadata)

        return launch

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 7

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


@pytest.fixture
def hopper(monkeypatch):
    compiler = Compiler()
    config = triton.runtime.driver
    monkeypatch.setattr(config, "_active" if hasattr(config, "_active") else "active", compiler)
    return compiler


@pytest.fixture
def device(request, monkeypatch):
    name = os.environ.get("COMPAT_TEST_DEVICE")
    if name is None:
        return request.getfixturevalue("hopper")
    if name == "cpu":
        import triton_graft_cpu  # noqa: F401
    elif name == "interpreter":
        from triton.runtime import interpreter
        from triton.runtime.interpreter import GridExecutor

        def allow_index(tensor, *scope, stock=interpreter._patch_lang_tensor):
            stock(tensor, *scope)
            tensor.__index__ = lambda self: int(self.handle.data.item())

        # Older interpreters convert loop bounds in a way that NumPy 2.4 refuses.
        monkeypatch.setattr(interpreter, "_patch_lang_tensor", allow_index)
        # The arrays are on the host already.
        monkeypatch.setattr(GridExecutor, "_init_args_hst", lambda self, *given: given)
        monkeypatch.setattr(GridExecutor, "_restore_args_dev", lambda self, *given: None)
    return Gpu() if name == "gpu" else Device()


@pytest.fixture
def scan(tmp_path, capsys):
    """Runs `graft compat` on a folder with kernel.py. Gives the report and the file's new bytes."""

    def scan(content, *options, only_it=False):
        path = tmp_path / "kernel.py"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main([str(path if only_it else tmp_path), "--json", *options])
        report = json.loads(capsys.readouterr().out)
        assert status == bool(report["findings"] or report["errors"])
        return report, path.read_bytes()

    return scan


@pytest.fixture(autouse=True)
def quiet():
    warnings.simplefilter("ignore", triton_graft_compat.CompatWarning)
    triton_graft_compat._report.forget()


def pytest_collection_modifyitems(items):
    if "COMPAT_TEST_DEVICE" in os.environ:
        items[:] = [item for item in items if "device" in item.fixturenames]
