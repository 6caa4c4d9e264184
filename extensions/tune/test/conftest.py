"""Each test has an empty cache. Those that take `device` run on a GPU too, if there is one."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import triton_graft
import triton_graft_cpu  # noqa: F401
import triton_graft_tune


class Arrays:
    name = "cpu"

    def put(self, array):
        return np.array(array)

    def get(self, array):
        return array

    def address(self, array):
        return array.ctypes.data


class Tensors:
    def __init__(self, name):
        self.name = name

    def put(self, array):
        import torch

        return torch.tensor(np.array(array), device=self.name)

    def get(self, tensor):
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()


@pytest.fixture(
    params=[
        "arrays",
        *["cpu"] * bool(find_spec("torch")),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ]
)
def device(request):
    if request.param == "cuda":
        with triton_graft.disabled("cpu"):
            yield Tensors("cuda")
    else:
        yield Arrays() if request.param == "arrays" else Tensors("cpu")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def configure():
    before = dict(triton_graft_tune.extension.options)
    yield triton_graft_tune.extension.configure
    triton_graft_tune.extension.configure(**before)


@pytest.fixture
def remarks(capsys, monkeypatch):
    """Call it for those since the last call."""
    monkeypatch.setenv("GRAFT_REMARKS", "tune")
    return lambda: capsys.readouterr().err


@pytest.fixture
def start_rank(tmp_path):
    """Starts `rank.py`, which notes its compilations in `tmp_path / "log"`."""
    started = []

    def start(*arguments, **variables):
        (tmp_path / "tmp").mkdir(exist_ok=True)
        settings = {"LOG": tmp_path / "log", "TMPDIR": tmp_path / "tmp", **variables}
        process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("rank.py"), *arguments],
            env={**os.environ, **{name: str(value) for name, value in settings.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()
