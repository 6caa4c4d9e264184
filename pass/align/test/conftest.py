import contextlib
import importlib.util
import itertools

import numpy as np
import pytest

import triton_graft
import triton_graft_align
import triton_graft_cpu  # noqa: F401

_numbers = itertools.count()


@pytest.fixture
def configure():
    """Sets align's options for one test."""
    before = dict(triton_graft_align.extension.options)
    yield triton_graft_align.extension.configure
    triton_graft_align.extension.configure(**before)


@pytest.fixture
def load_kernel(tmp_path):
    """Triton reads a kernel's source from its file."""

    def load(text):
        path = tmp_path / f"generated{next(_numbers)}.py"
        path.write_text(text)
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module.kernel

    return load


@pytest.fixture
def remarks():
    def of(compiled):
        found = getattr(compiled.metadata, "graft", {}).get("diagnostics", [])
        return [each["message"] for each in found if each["extension"] == "align"]

    return of


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    with triton_graft.disabled("cpu") if request.param == "cuda" else contextlib.nullcontext():
        yield request.param


@pytest.fixture
def launch(device):
    """Runs a kernel on NumPy's arrays, each from its offset on. The CPU checks every access."""

    def run(kernel, programs, arrays, *rest, offsets=None, **options):
        buffers = arrays
        if device == "cpu":
            options["cpu_check"] = True
        else:
            import torch

            buffers = [torch.from_numpy(each).cuda() for each in arrays]
        views = [each[offset:] for each, offset in zip(buffers, offsets or itertools.repeat(0))]
        compiled = kernel[(programs,)](*views, *rest, **options)
        for array, buffer in zip(arrays, buffers) if device != "cpu" else ():
            np.copyto(array, buffer.cpu().numpy())
        return compiled

    return run
